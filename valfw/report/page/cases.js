// The list of cases. Only one page of them is in the document at a time.

const PAGE = 50;
const LONGEST_CELL = 60;
// Largest first. Without one of these, the failures come first, by group.
const ORDERS = new Map([
  ["share", (item) => item.used ?? -1],
  ["time", (item) => item.time?.median ?? -1],
]);

// They are open again when the reader comes back to their page.
const openCases = new Set();

const shareOfBound = (item) => `${percent(item.used)} of the worst-case bound`;

function cellLinks(list) {
  const links = list.flatMap((cell) => {
    const text = cellText(cell);
    const shown = text.length > LONGEST_CELL ? `${text.slice(0, LONGEST_CELL - 1)}…` : text;
    return [link("id column", { search: searchWith(cell), case: "" }, "cases", shown), " "];
  });
  return links.length ? element("span", "", ...links) : null;
}

function caseDetails(item) {
  const command = commandOf(item);
  const named = {
    row: cellLinks(rows[item.row].given),
    "by default": cellLinks(rows[item.row].defaults),
    note: item.note,
    "known failure": item.reason,
    "largest error": item.used !== undefined && `${shareOfBound(item)}, beyond the last rounding`,
    "RMS error": item.typical !== undefined && `${threeDigits(item.typical)} times the typical error`,
    time: item.time && timeText(item.time),
    "since the earlier run": item.speed && speedText(item),
    rerun: command && copyable(command, "rerun command"),
  };
  const facts = element("dl", "facts");
  for (const [name, value] of Object.entries(named)) {
    if (value) facts.append(element("dt", "", name), element("dd", "", value));
  }
  const message = item.message && element("pre", "message", item.message);
  const picture = item.map && drawErrorMap(element("figure", "map"), item.map);
  return element("div", "beside", element("div", "", message, facts), picture);
}

function caseLine(item, isAlone) {
  const marks = [
    item.change,
    item.speed,
    item.weak && "weak",
    item.check ?? (item.used !== undefined && shareOfBound(item)),
    item.severity,
    item.time && seconds(item.time.median),
  ];
  const aside = element("span", "quiet", marks.filter(Boolean).join(" · "));
  const summary = element("summary", "", element("b", item.status, item.status), idText(item.id), aside);
  const node = element("details", "", summary);
  node.open = isAlone || openCases.has(item);
  const fill = () => {
    if (node.open && node.children.length === 1) node.append(caseDetails(item));
  };
  fill();
  node.addEventListener("toggle", fill);
  summary.addEventListener("click", () => (node.open ? openCases.delete(item) : openCases.add(item)));
  return node;
}

function inOrder(matches, order) {
  const size = ORDERS.get(order);
  return size ? [...matches].sort((a, b) => size(b) - size(a)) : matches;
}

function drawCases(listed, view) {
  const pages = Math.max(1, Math.ceil(listed.length / PAGE));
  const page = Math.min(pages, Math.max(1, Number.parseInt(view.page) || 1));
  const start = (page - 1) * PAGE;
  const shown = listed.slice(start, start + PAGE);
  byId("list").replaceChildren(...shown.map((item) => caseLine(item, Boolean(view.case))));
  byId("order").value = ORDERS.has(view.order) ? view.order : "";
  byId("cases").classList.toggle("paged", pages > 1);
  const scope = view.group ? `, in group ${view.group}` : "";
  setSubtitle("cases", listed.length ? casesOf(listed.length, cases.length) + scope : NOTHING);

  for (const range of document.querySelectorAll(".range")) {
    range.textContent = `${number(start + 1)} to ${number(start + shown.length)}`;
  }
  for (const control of document.querySelectorAll("[data-turn]")) {
    const target = page + Number(control.dataset.turn);
    const exists = target >= 1 && target <= pages;
    // A button that is truly disabled would drop the keyboard's focus.
    control.setAttribute("aria-disabled", !exists);
    control.onclick = () => {
      if (!exists) return;
      go({ page: target > 1 ? target : "" });
      // From the foot of one page, the reader goes on at the head of the next.
      if (control.closest("#foot")) jumpTo("cases");
    };
  }
}
