// The bar of filters, and the cases that they leave.

const form = byId("filters");
const MENUS = ["status", "operator", "backend"];
const SUGGESTED_COLUMNS = ["dtype", "layout", "fill", "memory"];

function filterTest(view, terms) {
  const { status, operator, backend, weak, group, case: id } = view;
  return (item) =>
    (!status || item.status === status || item.change === status || item.speed === status) &&
    (!operator || item.operator === operator) &&
    (!backend || item.backend === backend) &&
    (!weak || item.weak) &&
    (!group || String(item.group) === group) &&
    (!id || item.id === id) &&
    terms.every((term) => term.test(item));
}

function chip(label, changes) {
  const node = button("chip", element("span", "", label), () => {
    go(changes);
    byId("clear").focus({ preventScroll: true });
  });
  return withAttributes(node, { "aria-label": `Remove the filter: ${label}`, title: label });
}

function groupName(group) {
  const first = cases.find((item) => String(item.group) === group);
  if (!first) return `there is no group ${group}`;
  return `group ${group}: ${first.check ?? "failed"}, ${first.operator} on ${first.backend}`;
}

function drawFilters(view, terms) {
  for (const name of MENUS) {
    const menu = form.elements[name];
    // An address made for another report may name what this one lacks.
    if (![...menu.options].some((option) => option.value === view[name])) {
      menu.add(new Option(view[name], view[name]));
    }
    menu.value = view[name];
  }
  if (form.elements.search.value !== view.search) form.elements.search.value = view.search;
  form.elements.weak.checked = Boolean(view.weak);

  const chips = terms.map((term) => {
    const others = terms.filter((other) => other !== term).map((other) => other.word);
    return chip(term.reading, { search: others.join(" ") });
  });
  if (view.case) chips.unshift(chip(`case ${view.case}`, { case: "" }));
  if (view.group) chips.unshift(chip(groupName(view.group), { group: "" }));
  byId("chips").replaceChildren(...chips);
}

function setUpColumnMenu() {
  const menu = form.elements.column;
  for (const name of SUGGESTED_COLUMNS) {
    // Fills such as {values: [...]} are too many and too long for a menu.
    const plain = cells.filter((cell) => cell.name === name && /^\w+$/.test(cell.value));
    plain.sort((a, b) => alphabetically(a.value, b.value));
    const options = plain.map((cell) => new Option(cellText(cell), cells.indexOf(cell)));
    if (options.length) menu.append(withAttributes(element("optgroup", "", ...options), { label: name }));
  }
  menu.addEventListener("change", () => {
    if (menu.value) go({ search: searchWith(cells[menu.value]) });
  });
  // It keeps its choice while it has the focus, so that the arrow keys can go on from there.
  menu.addEventListener("blur", () => (menu.value = ""));
}

function setUpFilters() {
  const { search, weak } = form.elements;
  for (const name of MENUS) {
    form.elements[name].addEventListener("change", (event) => go({ [name]: event.target.value }));
  }
  weak.addEventListener("change", () => go({ weak: weak.checked ? "1" : "" }));
  setUpColumnMenu();

  // A run of keystrokes is one step for Back.
  let typed = null;
  search.addEventListener("input", () => {
    go({ search: search.value }, { replace: typed === location.href });
    typed = location.href;
  });
  search.addEventListener("change", () => (typed = null));
  addEventListener("popstate", () => (typed = null));

  form.addEventListener("submit", (event) => event.preventDefault());
  byId("clear").addEventListener("click", () => {
    go(Object.fromEntries(FILTERS.map((name) => [name, ""])));
  });
  for (const jump of document.querySelectorAll("[data-jump]")) {
    jump.addEventListener("click", () => jumpTo(jump.dataset.jump));
  }
  // Where the bar sticks to the top, what is scrolled to or focused must come to rest below it.
  new ResizeObserver(() => {
    document.documentElement.style.setProperty("--bar", `${form.offsetHeight}px`);
  }).observe(form);
}
