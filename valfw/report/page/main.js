// Draws the view that the address names.

// The parts of the view that the page was last drawn for, and the cases that they left.
const drawn = { filters: null, sections: null, matches: [], vanished: [], listed: [] };

function draw() {
  const view = currentView();
  const filters = JSON.stringify(FILTERS.map((name) => view[name]));
  if (filters !== drawn.filters) {
    const terms = readSearch(view.search);
    const test = filterTest(view, terms);
    Object.assign(drawn, { filters, matches: cases.filter(test), vanished: shared.vanished.filter(test) });
    drawFilters(view, terms);
    byId("matches").textContent = `${number(drawn.matches.length)} of ${number(cases.length)}`;
    if (byId("changes")) drawChanges(drawn.matches, drawn.vanished);
  }
  // Turning a page leaves the other sections as they are.
  const sections = JSON.stringify({ ...view, page: "" });
  if (sections !== drawn.sections) {
    Object.assign(drawn, { sections, listed: inOrder(drawn.matches, view.order) });
    if (byId("failures")) drawFailures(drawn.matches);
    drawOperators(drawn.matches, view);
    if (byId("times")) drawTimes(drawn.matches);
    if (byId("usage")) drawUsage(drawn.matches, view);
  }
  drawCases(drawn.listed, view);
}

for (const figure of document.querySelectorAll("[data-map]")) {
  drawErrorMap(figure, JSON.parse(figure.dataset.map));
}
for (const code of document.querySelectorAll("[data-copy]")) {
  code.replaceWith(copyable(code.textContent, code.dataset.copy));
}
setUpFilters();
byId("order").addEventListener("change", (event) => go({ order: event.target.value }));
addEventListener("popstate", draw);
document.body.classList.remove("static");
draw();
