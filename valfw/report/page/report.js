"use strict";

// Only one page of cases is in the document at a time, and their text is never parsed as markup.
const PAGE = 50;

const byId = (id) => document.getElementById(id);
const number = (value) => value.toLocaleString("en-US");
const cases = JSON.parse(byId("data").textContent);
const fields = byId("filters").elements;
let matches = cases;
let start = 0;

function element(tag, className, ...children) {
  const node = document.createElement(tag);
  node.className = className;
  node.append(...children.filter(Boolean));
  return node;
}

function drawMap(figure, { shape, cells }) {
  const canvas = element("canvas", "");
  canvas.width = Math.max(1, ...cells.map((row) => row.length));
  canvas.height = Math.max(1, cells.length);
  canvas.style.height = `${Math.min(112, Math.max(28, (224 * canvas.height) / canvas.width))}px`;
  const pen = canvas.getContext("2d");
  pen.fillStyle = "#e5484d";
  cells.forEach((row, y) => {
    [...row].forEach((digit, x) => {
      // A single wrong element in a large cell must still show.
      pen.globalAlpha = digit === "0" ? 0 : 0.35 + (0.65 * digit) / 9;
      pen.fillRect(x, y, 1, 1);
    });
  });
  const caption = `Where the errors lie in [${shape.join(", ")}]; the last axis runs across`;
  figure.append(canvas, element("figcaption", "quiet", caption));
  return figure;
}

function shareOfBound(item) {
  return `${number(Math.round(100 * item.used))}% of the worst-case bound`;
}

function details(item) {
  const facts = element("dl", "facts");
  const named = {
    row: item.row,
    note: item.note,
    "known failure": item.reason,
    "largest error": item.used && `${shareOfBound(item)}, beyond the last rounding`,
    "RMS error": item.typical && `${item.typical} times the typical error`,
    rerun: item.repro,
  };
  for (const [name, value] of Object.entries(named)) {
    if (!value) continue;
    const shown = name === "rerun" ? element("code", "", value) : value;
    facts.append(element("dt", "", name), element("dd", "", shown));
  }
  const message = item.message && element("pre", "message", item.message);
  const picture = item.map && drawMap(element("figure", ""), item.map);
  return element("div", "beside", element("div", "", message, facts), picture);
}

function line(item) {
  const used = item.used && shareOfBound(item);
  const marks = [item.change, item.weak && "weak", item.check || used, item.severity];
  const aside = marks.filter(Boolean).join(" · ");
  const summary = element(
    "summary",
    "",
    element("b", item.status, item.status),
    element("span", "id", item.id),
    element("span", "quiet", aside),
  );
  const node = element("details", "", summary);
  node.addEventListener("toggle", () => node.append(details(item)), { once: true });
  return node;
}

function turnTo(position) {
  start = position;
  const shown = matches.slice(start, start + PAGE);
  byId("list").replaceChildren(...shown.map(line));
  byId("range").textContent = shown.length
    ? `${number(start + 1)} to ${number(start + shown.length)}`
    : "no case matches";
  byId("previous").disabled = start === 0;
  byId("next").disabled = start + PAGE >= matches.length;
}

function searchable(item) {
  item.text ??= [item.id, item.row, item.note, item.check, item.message, item.reason]
    .join("\n")
    .toLowerCase();
  return item.text;
}

function filter() {
  const [status, operator, backend, group] = ["status", "operator", "backend", "group"].map(
    (name) => fields[name].value,
  );
  const weak = fields.weak.checked;
  const words = fields.text.value.toLowerCase().split(/\s+/).filter(Boolean);
  matches = cases.filter(
    (item) =>
      (!status || item.status === status || item.change === status) &&
      (!operator || item.operator === operator) &&
      (!backend || item.backend === backend) &&
      (!group || item.group === Number(group)) &&
      (!weak || item.weak) &&
      words.every((word) => searchable(item).includes(word)),
  );
  const groups = new Set(matches.map((item) => item.group));
  for (const card of document.querySelectorAll("article")) {
    card.hidden = !groups.has(Number(card.dataset.number));
  }
  const scope = group ? ", in one group of failures" : "";
  byId("matches").textContent = `${number(matches.length)} of ${number(cases.length)}${scope}`;
  turnTo(0);
}

function setFilters(values) {
  for (const name of ["status", "operator", "backend", "text", "group"]) {
    fields[name].value = values[name] ?? "";
  }
  fields.weak.checked = false;
  filter();
}

byId("filters").addEventListener("input", () => {
  fields.group.value = "";
  filter();
});
byId("filters").addEventListener("submit", (event) => event.preventDefault());
byId("clear").addEventListener("click", () => setFilters({}));
byId("previous").addEventListener("click", () => turnTo(start - PAGE));
byId("next").addEventListener("click", () => turnTo(start + PAGE));
document.addEventListener("click", (event) => {
  const link = event.target.closest("[data-show]");
  if (!link) return;
  setFilters(link.dataset);
  byId(link.dataset.show).scrollIntoView();
});
for (const figure of document.querySelectorAll("[data-map]")) {
  drawMap(figure, JSON.parse(figure.dataset.map));
}
filter();
