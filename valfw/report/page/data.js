// The report, as page_data.py wrote it.

const byId = (id) => document.getElementById(id);
const cases = JSON.parse(byId("data").textContent);
const shared = JSON.parse(byId("shared").textContent);

// A cell is a column's name and value. A row has the cells that its suite gave, and the defaults.
const cells = shared.cells.map(([name, value]) => ({ name, value }));
const rows = shared.rows.map((halves) => {
  const [given, defaults] = halves.map((numbers) => numbers.map((number) => cells[number]));
  return { given, defaults, all: [...given, ...defaults] };
});

const cellText = (cell) => `${cell.name}=${cell.value}`;
const cellOf = (row, name) => row.all.find((cell) => cell.name === name);
const commandOf = (item) => shared.commands[item.command]?.join(item.id);

function dtypeOf(item) {
  const row = rows[item.row];
  row.dtype ??=
    cellOf(row, "dtype")?.value ??
    row.all.filter((cell) => cell.name.endsWith(".dtype")).map(cellText).join(" ");
  return row.dtype;
}

/** A map from each key to its items, in the order in which they came. */
function groupBy(items, keyOf) {
  const groups = new Map();
  for (const item of items) {
    const key = keyOf(item);
    if (groups.has(key)) groups.get(key).push(item);
    else groups.set(key, [item]);
  }
  return groups;
}

/** Lists of the items that agree in every key. */
function splitBy(items, ...keys) {
  let parts = items.length ? [items] : [];
  for (const keyOf of keys) parts = parts.flatMap((part) => [...groupBy(part, keyOf).values()]);
  return parts;
}

const operatorOf = (item) => item.operator;
const backendOf = (item) => item.backend;
const alphabetically = new Intl.Collator("en", { numeric: true }).compare;
