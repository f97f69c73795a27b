// The heat map and its filters. Rows are drawn a page at a time, worst first.

const PAGE_ROWS = 150;
const heatmap = byId("heatmap");
let rows = [];
let drawn = 0;

function applyFilters() {
  const words = byId("search").value.toLowerCase().split(/\s+/);
  const chosen = ["mcu", "level", "verdict"]
    .filter((axis) => byId(axis).value !== "")
    .map((axis) => [axis, Number(byId(axis).value)]);
  rows = [];
  index.calls.forEach((name, call) => {
    if (!words.every((word) => name.toLowerCase().includes(word))) return;
    const shown = cellsOfCall[call].filter((cell) => chosen.every(([axis, n]) => cell[axis] === n));
    if (shown.length > 0) rows.push({ name, shown, worst: worstOf(shown) });
  });
  rows.sort((a, b) => worseFirst(a.worst, b.worst));

  const total = rows.reduce((sum, row) => sum + row.shown.length, 0);
  byId("shown").textContent = total
    ? `${plural(total, "cell")} of ${plural(rows.length, "call")}`
    : "No cell matches.";
  const headings = index.compilers.map((id, compiler) => {
    const version = index.versions[compiler];
    return html("th", { scope: "col", title: version }, id, html("small", {}, version));
  });
  heatmap.replaceChildren(html("thead", {}, html("tr", {}, html("td"), headings)), html("tbody"));
  drawn = 0;
  drawPage();
}

const worseFirst = (a, b) => b.fails - a.fails || a.verdict - b.verdict;
const worstOf = (some) => some.reduce((a, b) => (worseFirst(b, a) < 0 ? b : a));

function drawPage() {
  for (const { name, shown } of rows.slice(drawn, drawn + PAGE_ROWS)) {
    const columns = index.compilers.map(() => []);
    for (const cell of shown) columns[cell.compiler].push(cell);
    const squares = columns.map((some) => html("td", {}, some.length > 0 && square(some)));
    heatmap.tBodies[0].append(html("tr", {}, html("th", { scope: "row" }, name), squares));
  }
  drawn = Math.min(rows.length, drawn + PAGE_ROWS);
  byId("more").hidden = drawn === rows.length;
  byId("more").textContent = `Show more (${plural(rows.length - drawn, "call")} left)`;
  markOpened();
}

function square(some) {
  const counts = index.verdicts.map(() => 0);
  for (const cell of some) counts[cell.verdict] += 1;
  const verdict = counts.findIndex((n) => n > 0);
  const first = worstOf(some);
  const share = counts[verdict] / some.length;
  const tally = counts.flatMap((n, v) => (n ? [`${n} ${index.verdicts[v]}`] : [])).join(", ");
  const label = `${index.calls[first.call]}, ${index.compilers[first.compiler]}: ${tally}`;
  const heat = share === 1 ? "all" : share > 1 / 3 ? "many" : "few";
  return html(
    "button",
    {
      class: `square ${index.verdicts[verdict]} ${heat}${first.fails ? " fails" : ""}`,
      "data-cell": first.id,
      "aria-label": label,
      title: label,
    },
    sign(verdict),
    share < 1 && html("small", {}, `${counts[verdict]}/${some.length}`),
  );
}

function markOpened() {
  for (const button of heatmap.querySelectorAll("button")) {
    const { call, compiler } = cells[button.dataset.cell];
    if (opened?.call === call && opened.compiler === compiler) button.ariaCurrent = "true";
    else button.removeAttribute("aria-current");
  }
}

function followLink() {
  const cell = location.hash.length > 1 && cells.find((other) => linkTo(other) === location.hash);
  if (cell) openCell(cell);
}

document.addEventListener("click", ({ target }) => {
  const button = target.closest("[data-cell]");
  if (button) openCell(cells[button.dataset.cell]);
});
document.addEventListener("keydown", ({ key }) => key === "Escape" && opened && closeCell());
addEventListener("hashchange", followLink);
byId("filters").addEventListener("input", applyFilters);
byId("more").addEventListener("click", drawPage);
applyFilters();
followLink();
