// The search box. Each word is a term, and a case must meet them all:
//   dtype=f32   that column has exactly this value
//   f32, 7x1    some column has exactly this value
//   overflow    the id, row, note or message contains this; so does any "text in quotes"

// Spaces within quotes or brackets do not end a word: stride=[1, 2]
const WORD = /(?:"[^"]*"|\[[^\]]*\]|\{[^}]*\}|\S)+/g;
const SHAPE = /^\d+(x\d+)+$/;

/** One spelling for equal values: F32 and f32, [1, 2] and [1,2], 1e-5 and 1.0e-05. */
function canonical(value) {
  const text = value.toLowerCase().replace(/[\s"']/g, "");
  return /^[-+]?[\d.]+(e[-+]?\d+)?$/.test(text) && !Number.isNaN(+text) ? String(+text) : text;
}

for (const cell of cells) cell.canonical = canonical(cell.value);
const columnNames = new Set(cells.map((cell) => cell.name));
const tensorOf = (name) => name.slice(0, Math.max(0, name.lastIndexOf(".")));

// A dtype is a value even if no case has it: f16 must not find bf16.
const knownValues = new Set([...shared.dtypes, ...cells.map((cell) => cell.canonical)]);
const isValue = (word) => SHAPE.test(canonical(word)) || knownValues.has(canonical(word));

/** The operators of which some case names this tensor. */
function operatorsWith(tensor) {
  const names = rows.map((row) => row.all.some((cell) => tensorOf(cell.name) === tensor));
  return new Set(cases.filter((item) => names[item.row]).map(operatorOf));
}

function columnTest(name, value) {
  const wanted = canonical(value);
  const own = rows.map((row) => cellOf(row, name));
  const [, tensor, general] = name.match(/^(.+)\.(fill|memory)$/) ?? [];
  if (!tensor) return (item) => own[item.row]?.canonical === wanted;

  // A tensor with no fill or memory form of its own has the general one.
  const operators = operatorsWith(tensor);
  return (item) => {
    if (own[item.row]) return own[item.row].canonical === wanted;
    const row = rows[item.row];
    const isThere = operators.has(item.operator) && cellOf(row, `${tensor}.present`)?.value !== "false";
    return isThere && cellOf(row, general)?.canonical === wanted;
  };
}

function anyColumnTest(value) {
  const wanted = canonical(value);
  const has = rows.map((row) => row.all.some((cell) => cell.canonical === wanted));
  return (item) => has[item.row];
}

function searchedText(item) {
  const row = rows[item.row];
  row.text ??= row.given.map(cellText).join(" ");
  item.text ??= [item.id, item.operator, row.text, item.note, item.check, item.message, item.reason]
    .join("\n")
    .toLowerCase();
  return item.text;
}

/** A word of the search, with its test and the way in which it was read. */
function readTerm(word) {
  const [, name, sign, value] = word.match(/^([\w.]+)([=:])(.+)$/) ?? [];
  // An id spells a column with a colon. A longer part of an id is text.
  if (sign === "=" || (columnNames.has(name) && isValue(value))) {
    const isKnown = columnNames.has(name) || /\.(fill|memory)$/.test(name);
    const reading = isKnown ? `${name} = ${value}` : `no case has the column ${name}`;
    return { word, reading, test: columnTest(name, value) };
  }
  const isQuoted = word.startsWith('"');
  if (!isQuoted && isValue(word)) {
    return { word, reading: `any column = ${word}`, test: anyColumnTest(word) };
  }
  const text = isQuoted ? word.replace(/^"|"$/g, "") : word;
  const lower = text.toLowerCase();
  return { word, reading: `contains “${text}”`, test: (item) => searchedText(item).includes(lower) };
}

const readSearch = (search) => (search.match(WORD) ?? []).map(readTerm);

/** The present search, with this cell in place of any other value of its column. */
function searchWith({ name, value }) {
  const others = (currentView().search.match(WORD) ?? []).filter((word) => !word.startsWith(`${name}=`));
  return [...others, `${name}=${value.replace(/\s/g, "")}`].join(" ");
}
