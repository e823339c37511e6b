// Time against size: a log-log plot for each operator and dtype, with a line for each backend.

const FEW_PLOTS = 6;
const FRAME = { width: 360, height: 250, left: 62, right: 342, top: 10, bottom: 208 };
const MOST_TICKS = 6;
// With 6 markers, 5 dashes and 6 colours, 30 backends differ even without colour.
const MARKERS = [
  "m-3.5 0a3.5 3.5 0 1 0 7 0a3.5 3.5 0 1 0-7 0z",
  "m-3.2-3.2h6.4v6.4h-6.4z",
  "m0-4.4l4.2 7.4h-8.4z",
  "m0-4.6l4.6 4.6l-4.6 4.6l-4.6-4.6z",
  "m0 4.4l4.2-7.4h-8.4z",
  "m-3.5-3.5l7 7m0-7l-7 7",
];
const DASHES = ["none", "7 3", "2 3", "8 3 2 3", "13 4"];

// A backend looks the same in every plot, whatever the filters.
const timedBackends = [...groupBy(cases.filter((item) => item.time), backendOf).keys()].sort(alphabetically);

function shape(tag, attributes, ...children) {
  const node = withAttributes(document.createElementNS("http://www.w3.org/2000/svg", tag), attributes);
  node.append(...children);
  return node;
}

/** A logarithmic axis that holds the values, between two pixels. */
function logAxis(values, from, to) {
  const least = Math.log10(values.reduce((a, b) => Math.min(a, b)));
  const most = Math.log10(values.reduce((a, b) => Math.max(a, b)));
  // At least one power of ten, so that noise does not look like a slope.
  const margin = Math.max(0.05 * (most - least), (1.1 - (most - least)) / 2);
  const [low, high] = [least - margin, most + margin];
  const step = Math.ceil((high - low) / MOST_TICKS);
  const multiples = high - low < 2 ? [1, 2, 5] : [1];
  const ticks = [];
  for (let power = Math.floor(low / step) * step; power <= high; power += step) {
    ticks.push(...multiples.map((multiple) => multiple * 10 ** power));
  }
  return {
    at: (value) => Math.round(10 * (from + ((to - from) * (Math.log10(value) - low)) / (high - low))) / 10,
    ticks: ticks.filter((tick) => Math.log10(tick) >= low && Math.log10(tick) <= high),
  };
}

function axes(x, y) {
  const { left, right, top, bottom, height } = FRAME;
  const text = (attributes, words) => shape("text", { "text-anchor": "middle", ...attributes }, words);
  const grid = [
    ...x.ticks.map((tick) => `M${x.at(tick)} ${top}V${bottom}`),
    ...y.ticks.map((tick) => `M${left} ${y.at(tick)}H${right}`),
  ];
  const beside = { class: "y", x: left - 5, dy: "0.32em", "text-anchor": "end" };
  return [
    shape("path", { class: "grid", d: grid.join("") }),
    shape("path", { class: "axis", d: `M${left} ${top}V${bottom}H${right}` }),
    ...x.ticks.map((tick) => text({ class: "x", x: x.at(tick), y: bottom + 15 }, bytes(tick))),
    ...y.ticks.map((tick) => text({ ...beside, y: y.at(tick) }, seconds(tick))),
    text({ x: (left + right) / 2, y: height - 7 }, "size of the inputs and outputs"),
    text({ transform: `translate(11 ${(top + bottom) / 2}) rotate(-90)` }, "time of one call"),
  ];
}

/** A backend's line and markers. Each kind is one path, however many cases there are. */
function series(backend, line, points) {
  const style = timedBackends.indexOf(backend);
  const marker = MARKERS[style % MARKERS.length];
  const distinct = (parts) => [...new Set(parts)].join("");
  const intervals = points.filter((point) => point.low !== undefined).map(({ x, low, high }) => {
    return `M${x} ${low}V${high}m-3 0h6M${x} ${low}m-3 0h6`;
  });
  return shape(
    "g",
    { class: `series colour${style % 6}`, "data-backend": backend },
    shape("path", {
      class: "line",
      d: `M${line.map(({ x, y }) => `${x} ${y}`).join("L")}`,
      "stroke-dasharray": DASHES[style % DASHES.length],
    }),
    shape("path", { class: "intervals", d: distinct(intervals) }),
    shape("path", { class: "markers", d: distinct(points.map(({ x, y }) => `M${x} ${y}${marker}`)) }),
  );
}

/** Where several cases have one size, the line goes through the middle one. */
function middlePoints(points) {
  const sizes = splitBy(points, (point) => point.item.time.bytes);
  return sizes.map((alike) => alike[Math.floor((alike.length - 1) / 2)]);
}

function legend(backends) {
  const entry = (backend) => {
    const sample = series(backend, [{ x: 0, y: 6 }, { x: 40, y: 6 }], [{ x: 20, y: 6 }]);
    return element("li", "", shape("svg", { viewBox: "0 0 40 12", "aria-hidden": true }, sample), backend);
  };
  return element("ul", "legend", ...backends.map(entry));
}

const closest = (points, distance) => points.reduce((a, b) => (distance(b) < distance(a) ? b : a));

/** The point that a key leads to. Left and right stay on a line; up and down change lines. */
function pointAfter(key, point, lines) {
  const own = lines.find((line) => line.includes(point));
  const index = own.indexOf(point);
  const abreast = lines.map((line) => (line === own ? point : closest(line, (p) => Math.abs(p.x - point.x))));
  abreast.sort((a, b) => a.y - b.y);
  return {
    ArrowLeft: own[index - 1] ?? point,
    ArrowRight: own[index + 1] ?? point,
    ArrowUp: abreast[abreast.indexOf(point) - 1] ?? point,
    ArrowDown: abreast[abreast.indexOf(point) + 1] ?? point,
    Home: own[0],
    End: own.at(-1),
  }[key];
}

/** Lets the pointer and the keyboard choose a point, and returns the element that describes it. */
function readout(svg, lines) {
  const node = withAttributes(element("div", "readout"), { "aria-live": "polite" });
  const ring = shape("circle", { class: "ring", r: 8 });
  let chosen = null;
  const choose = (point) => {
    if (point === chosen) return;
    chosen = point;
    const { item } = point;
    svg.append(withAttributes(ring, { cx: point.x, cy: point.y }));
    const words = element("p", "", element("b", "", item.backend), ` ${timeText(item.time)}`);
    if (item.speed) words.append(`; ${speedText(item)}`);
    node.replaceChildren(words, caseLink(item));
  };
  const follow = (event) => {
    const at = new DOMPoint(event.clientX, event.clientY).matrixTransform(svg.getScreenCTM().inverse());
    const distance = (point) => Math.hypot(point.x - at.x, point.y - at.y);
    const nearest = closest(lines.flat(), distance);
    // Far from any point the choice stays, so that the pointer can reach its link.
    if (distance(nearest) < 14 || event.type === "pointerdown") choose(nearest);
  };
  svg.addEventListener("pointermove", follow);
  svg.addEventListener("pointerdown", follow);
  svg.addEventListener("focus", () => choose(chosen ?? lines[0][0]));
  svg.addEventListener("keydown", (event) => {
    if (event.altKey || event.ctrlKey || event.metaKey) return;
    if (event.key === "Enter") node.querySelector("a").click();
    const next = pointAfter(event.key, chosen, lines);
    if (!next) return;
    event.preventDefault();
    choose(next);
  });
  return node;
}

const plotTitle = ([first]) => [first.operator, dtypeOf(first)].filter(Boolean).join(", ");

function plot(items) {
  const times = items.flatMap(({ time }) => [time.median, time.low, time.high]).filter((time) => time > 0);
  const x = logAxis(items.map((item) => item.time.bytes), FRAME.left, FRAME.right);
  const y = logAxis(times, FRAME.bottom, FRAME.top);
  const height = (time) => (time > 0 ? y.at(time) : FRAME.bottom);
  const point = (item) => {
    const { bytes: size, median, low, high } = item.time;
    return { item, x: x.at(size), y: y.at(median), low: height(low), high: height(high) };
  };
  const bySize = [...items].sort((a, b) => a.time.bytes - b.time.bytes || a.time.median - b.time.median);
  const byBackend = groupBy(bySize, backendOf);
  const backends = timedBackends.filter((backend) => byBackend.has(backend));
  const lines = backends.map((backend) => byBackend.get(backend).map(point));

  const title = plotTitle(items);
  const svg = shape(
    "svg",
    {
      viewBox: `0 0 ${FRAME.width} ${FRAME.height}`,
      tabindex: 0,
      // Screen readers pass the arrow keys on to an application.
      role: "application",
      "aria-label": `${title}: time against size for ${backends.join(", ")}. The arrow keys read the points.`,
    },
    ...axes(x, y),
    ...lines.map((points, index) => series(backends[index], middlePoints(points), points)),
  );
  return element("figure", "plot card", element("figcaption", "", title), legend(backends), svg, readout(svg, lines));
}

function drawTimes(matches) {
  const timed = matches.filter((item) => item.time);
  const plotted = timed.filter(({ time }) => time.bytes > 0 && time.median > 0);
  const plots = splitBy(plotted, operatorOf, dtypeOf);
  plots.sort((a, b) => alphabetically(plotTitle(a), plotTitle(b)));
  byId("plots").replaceChildren(...folded("times", plots, FEW_PLOTS, "plot").map(plot));
  let subtitle = counted(timed.length, "timed case");
  if (timed.length > plotted.length) {
    subtitle += `; ${number(timed.length - plotted.length)} with a size or time of zero cannot be plotted`;
  }
  setSubtitle("times", timed.length ? subtitle : NOTHING);
}
