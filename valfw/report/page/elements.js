// Parts that the sections share. Text from the report is never parsed as markup.

const number = new Intl.NumberFormat("en-US").format;
const counted = (amount, noun) => `${number(amount)} ${noun}${amount === 1 ? "" : "s"}`;
const threeDigits = (value) => String(Number(value.toPrecision(3)));
const percent = (share) => (share > 0 && share < 0.005 ? "<1%" : `${number(Math.round(100 * share))}%`);

function casesOf(matching, all) {
  return matching === all ? counted(all, "case") : `${number(matching)} of ${counted(all, "case")}`;
}

/** `units` go from the smallest up, each with its size. */
function withUnit(value, units) {
  const rounded = Number(value.toPrecision(3));
  const [name, size] = units.findLast(([, size]) => size <= rounded) ?? units[0];
  return `${threeDigits(rounded / size)}\u00a0${name}`;
}

const seconds = (value) => withUnit(value, [["ns", 1e-9], ["µs", 1e-6], ["ms", 1e-3], ["s", 1]]);
const bytes = (value) => withUnit(value, [["B", 1], ["kB", 1e3], ["MB", 1e6], ["GB", 1e9], ["TB", 1e12]]);

function timeText({ median, low, high, bytes: size }) {
  const time = `${seconds(median)} (${seconds(low)} to ${seconds(high)})`;
  return size > 0 && median > 0 ? `${time} for ${bytes(size)}, ${bytes(size / median)}/s` : time;
}

/** How a case's time compares with the baseline's: "slower: +25%, from 4 µs to 5 µs". */
function speedText({ speed, ratio, was, time }) {
  const change = `${ratio < 1 ? "−" : "+"}${percent(Math.abs(ratio - 1))}`.replace(/^.</, "<");
  return `${speed}: ${change}, from ${seconds(was.median)} to ${seconds(time.median)}`;
}

function element(tag, className, ...children) {
  const node = document.createElement(tag);
  if (className) node.className = className;
  node.append(...children.filter(Boolean));
  return node;
}

function withAttributes(node, attributes) {
  for (const [name, value] of Object.entries(attributes)) node.setAttribute(name, value);
  return node;
}

function button(className, label, onClick) {
  const node = withAttributes(element("button", className, label), { type: "button" });
  node.addEventListener("click", onClick);
  return node;
}

function jumpTo(section) {
  byId(section).focus({ preventScroll: true });
  byId(section).scrollIntoView();
}

/** A link that changes the filters and leads to a section. It can be opened in a new tab too. */
function link(className, changes, section, ...children) {
  const node = element("a", className, ...children);
  node.href = addressWith(changes);
  node.addEventListener("click", (event) => {
    if (event.ctrlKey || event.metaKey || event.shiftKey) return;
    event.preventDefault();
    go(changes);
    jumpTo(section);
  });
  return node;
}

/** A case's id, which breaks between its parts if it must. */
function idText(id) {
  const parts = id.split(/(?<=::|\[)/).flatMap((part) => [part, element("wbr")]);
  return element("span", "id", ...parts);
}

const caseLink = (item) => link("", { case: item.id }, "cases", idText(item.id));

async function copy(code) {
  try {
    await navigator.clipboard.writeText(code.textContent);
    return true;
  } catch {
    // A page that is served over plain http has no navigator.clipboard.
    getSelection().selectAllChildren(code);
    return document.execCommand("copy");
  }
}

/** Text to paste elsewhere, with a button that copies it. */
function copyable(text, what) {
  // A line may break inside a word only if the word is too long for it: never as in "--" "seed".
  const parts = text.match(/(?:'[^']*'|\S)+|\s+/g) ?? [];
  const words = parts.map((part) => (part.trim() ? element("span", "", part) : part));
  const code = element("code", "", ...words);
  const control = button("copy", "Copy", async () => {
    control.textContent = (await copy(code)) ? "Copied" : "Selected";
    byId("announcement").textContent = `${control.textContent} the ${what}`;
    setTimeout(() => (control.textContent = "Copy"), 2000);
  });
  control.setAttribute("aria-label", `Copy the ${what}`);
  return element("span", "copyable", code, control);
}

/** The first few items, or all if the address says so. Also words the section's button for that. */
function folded(section, items, few, noun) {
  const unfolded = new Set(currentView().all.split(" ").filter(Boolean));
  const isOpen = unfolded.has(section);
  const control = byId(section).querySelector(".fold");
  control.hidden = items.length <= few;
  control.textContent = isOpen ? `Show the first ${few}` : `Show all ${counted(items.length, noun)}`;
  control.setAttribute("aria-expanded", isOpen);
  control.onclick = () => {
    if (isOpen) unfolded.delete(section);
    else unfolded.add(section);
    go({ all: [...unfolded].join(" ") }, { replace: true });
    if (isOpen) control.scrollIntoView({ block: "nearest" });
  };
  return isOpen ? items : items.slice(0, few);
}

function setSubtitle(section, text) {
  byId(section).querySelector("h2 small").textContent = text;
}

function drawErrorMap(figure, { shape, cells: grid }) {
  const canvas = element("canvas");
  canvas.width = Math.max(1, ...grid.map((row) => row.length));
  canvas.height = Math.max(1, grid.length);
  canvas.style.height = `${Math.min(112, Math.max(28, (224 * canvas.height) / canvas.width))}px`;
  const pen = canvas.getContext("2d");
  pen.fillStyle = "#e5484d";
  grid.forEach((row, y) => {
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
