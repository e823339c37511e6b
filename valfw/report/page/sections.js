// The sections that sum up the matching cases: changes, failures, operators, shares of the bound.

const FEW_GROUPS = 10;
const FEW_ROWS = 10;
const MOST_CHANGED = 20;
const NOTHING = "none that match the filters";
const CHANGE_COLOURS = {
  "newly failing": "failed",
  slower: "failed",
  fixed: "passed",
  faster: "passed",
  same: "quiet",
};

const groupSizes = groupBy(cases, (item) => item.group);
const kernelOf = (item) => `${item.operator} on ${item.backend}`;

function changeDetails(title, items) {
  const heading = element("b", CHANGE_COLOURS[title] ?? "skipped", `${number(items.length)} ${title}`);
  const node = element("details", "card", element("summary", "", heading));
  const kernel = (members) => {
    const lines = members.slice(0, MOST_CHANGED).map((item) => {
      const name = item.status === "vanished" ? idText(item.id) : caseLink(item);
      return element("li", "", name, item.speed === title && element("span", "quiet", speedText(item)));
    });
    const rest = members.length - lines.length;
    if (rest) lines.push(element("li", "quiet", `and ${number(rest)} more`));
    const name = element("h3", "", kernelOf(members[0]), element("small", "", counted(members.length, "case")));
    return element("div", "", name, element("ul", "", ...lines));
  };
  const fill = () => node.append(...splitBy(items, operatorOf, backendOf).map(kernel));
  node.addEventListener("toggle", fill, { once: true });
  return node;
}

function drawChanges(matches, vanished) {
  const changed = [...matches, ...vanished].filter((item) => item.change || item.speed);
  // The largest change of time first.
  const distance = (item) => Math.abs(Math.log(item.ratio || 1));
  changed.sort((a, b) => distance(b) - distance(a));
  const parts = shared.changes
    .map((title) => [title, changed.filter((item) => item.change === title || item.speed === title)])
    .filter(([, items]) => items.length);
  const none = activeFilters(currentView()).length ? NOTHING : "none";
  setSubtitle("changes", parts.length ? "since the earlier run" : none);
  byId("changed").replaceChildren(...parts.map(([title, items]) => changeDetails(title, items)));
}

function drawFailures(matches) {
  const failures = matches.filter((item) => item.group);
  const groups = groupBy(failures, (item) => item.group);
  const cards = [...document.querySelectorAll("article")];
  const matching = cards.filter((card) => groups.has(Number(card.dataset.group)));
  const shown = new Set(folded("failures", matching, FEW_GROUPS, "group"));
  for (const card of cards) card.hidden = !shown.has(card);
  for (const card of shown) {
    const group = Number(card.dataset.group);
    const size = casesOf(groups.get(group).length, groupSizes.get(group).length);
    card.querySelector(".size").replaceChildren(link("control", { group }, "cases", size));
  }
  let subtitle = `${counted(failures.length, "case")} in ${counted(groups.size, "group")}`;
  if (groups.size > matching.length) {
    subtitle += `; those of ${number(groups.size - matching.length)} are only in the list of cases`;
  }
  setSubtitle("failures", failures.length ? subtitle : NOTHING);
}

function kernelCell(operator, backend, items, notOffered) {
  const byStatus = groupBy(items, (item) => item.status);
  const counts = shared.kinds
    .map((kind) => [kind, kind === "not offered" ? notOffered : byStatus.get(kind)?.length])
    .filter(([, amount]) => amount);
  const words = counts.flatMap(([kind, amount]) => [element("span", kind, `${number(amount)} ${kind}`), " "]);
  const cell = withAttributes(element("td"), { "data-backend": backend });
  if (!items.length) {
    cell.className = "unoffered";
    cell.append(...words);
    return cell;
  }
  const parts = counts.map(([kind, amount]) => {
    return withAttributes(element("i", kind), { style: `flex: ${amount}` });
  });
  const section = byStatus.has("failed") ? "failures" : "cases";
  cell.append(link("cell", { operator, backend }, section, ...words, element("span", "bar", ...parts)));
  return cell;
}

function drawOperators(matches, view) {
  // Of the cases that a kernel does not offer, the report has only the number.
  const isByKernel = activeFilters(view).every((name) => name === "operator" || name === "backend");
  const notOffered = isByKernel ? shared.notOffered.filter(filterTest(view, [])) : [];
  const backends = [...groupBy([...matches, ...notOffered], backendOf).keys()].sort(alphabetically);
  const operators = [...groupBy(matches, operatorOf)].map(([name, items]) => {
    return { name, items, failed: items.filter((item) => item.status === "failed").length };
  });
  operators.sort((a, b) => b.failed - a.failed || alphabetically(a.name, b.name));

  const heading = (text, scope) => withAttributes(element("th", "", text), { scope });
  const row = ({ name, items }) => {
    const byBackend = groupBy(items, backendOf);
    const kernels = backends.map((backend) => {
      const left = notOffered.find((entry) => entry.operator === name && entry.backend === backend);
      return kernelCell(name, backend, byBackend.get(backend) ?? [], left?.cases);
    });
    return element("tr", "", heading(name, "row"), ...kernels);
  };
  const table = byId("kernels");
  table.tHead.rows[0].replaceChildren(...["operator", ...backends].map((name) => heading(name, "col")));
  table.tBodies[0].replaceChildren(...folded("operators", operators, FEW_ROWS, "operator").map(row));
  table.parentElement.hidden = !operators.length;
  const failing = operators.filter((operator) => operator.failed).length;
  const subtitle = `${counted(operators.length, "operator")}, ${failing || "none"} with failures`;
  setSubtitle("operators", operators.length ? subtitle : NOTHING);
}

const hasShare = (item) => item.status === "passed" && item.used !== undefined;

/** For each kernel and dtype, the passing case that came closest to its bound. */
function closestCases(matches) {
  return splitBy(matches.filter(hasShare), operatorOf, backendOf).flatMap((kernel) => {
    const byDtype = [...groupBy(kernel, dtypeOf)];
    // An exact kernel needs one line, not a dozen empty gauges.
    const isExact = byDtype.length > 1 && kernel.every((item) => item.used === 0);
    return (isExact ? [["all", kernel]] : byDtype).map(([dtype, items]) => {
      const item = items.reduce((closest, other) => (other.used > closest.used ? other : closest));
      return { item, dtype, operator: item.operator, backend: item.backend, share: item.used };
    });
  });
}

function drawUsage(matches, view) {
  // As in "operator", or "-operator" for descending.
  const [, minus, key] = view.sort.match(/^(-?)(operator|backend|dtype|share)$/) ?? ["", "-", "share"];
  const ascending = (a, b) => (key === "share" ? a.share - b.share : alphabetically(a[key], b[key]));
  const lines = closestCases(matches);
  lines.sort((a, b) => (minus ? ascending(b, a) : ascending(a, b)) || b.share - a.share);

  const table = byId("shares");
  for (const control of table.querySelectorAll("[data-sort]")) {
    const name = control.dataset.sort;
    const direction = minus ? "descending" : "ascending";
    control.parentElement.setAttribute("aria-sort", name === key ? direction : "none");
    const descends = name === key ? !minus : name === "share";
    control.onclick = () => go({ sort: descends ? `-${name}` : name }, { replace: true });
  }
  const row = ({ item, dtype, share }) => {
    const level = withAttributes(element("i"), { style: `width: ${100 * share}%` });
    const gauge = element("span", "gauge", element("span", "bar", level), percent(share));
    const contents = [item.operator, item.backend, dtype, gauge, caseLink(item)];
    return element("tr", "", ...contents.map((content) => element("td", "", content)));
  };
  table.tBodies[0].replaceChildren(...folded("usage", lines, FEW_ROWS, "line").map(row));
  table.parentElement.hidden = !lines.length;
  setSubtitle("usage", lines.length ? "the most, for each kernel and dtype" : NOTHING);
}
