// The view lives in the address alone, as in #operator=exp&search=f16&page=2.
// Every control changes the address, and the page is then drawn from it.

const FILTERS = ["status", "operator", "backend", "search", "weak", "group", "case"];
// The page and order of the cases, the order of the shares of the bound, and the unfolded sections.
const ARRANGEMENT = ["page", "order", "sort", "all"];

function currentView() {
  const given = new URLSearchParams(location.hash.slice(1));
  return Object.fromEntries([...FILTERS, ...ARRANGEMENT].map((key) => [key, given.get(key) ?? ""]));
}

const activeFilters = (view) => FILTERS.filter((name) => view[name]);

/** The address of the present view with these changes. Another list starts on its first page. */
function addressWith(changes) {
  const isAnotherList = [...FILTERS, "order"].some((name) => name in changes);
  const view = { ...currentView(), ...(isAnotherList && { page: "" }), ...changes };
  return `#${new URLSearchParams(Object.entries(view).filter(([, value]) => value))}`;
}

function go(changes, { replace = false } = {}) {
  const address = addressWith(changes);
  if (address === addressWith({})) return;
  if (replace) history.replaceState(null, "", address);
  else history.pushState(null, "", address);
  draw();
}
