// The panel that shows one cell.

const panel = byId("cell");
const FEW_FUNCTIONS = 12;
let opened = null;
let opener = null;

const part = (title, ...content) => html("section", {}, html("h2", {}, title), content);
const hex = (address) => address.toString(16).padStart(4, "0");
const keyOf = (cell) => [
  index.calls[cell.call],
  index.compilers[cell.compiler],
  index.mcus[cell.mcu],
  index.levels[cell.level],
];
const linkTo = (cell) => "#" + encodeURIComponent(JSON.stringify(keyOf(cell)));

async function openCell(cell) {
  opened = cell;
  if (!panel.contains(document.activeElement)) opener = document.activeElement;
  const [result, wording] = await detailsOf(cell);
  if (opened !== cell) return;
  const notes = (name, lines) => lines.map((line) => html("p", { class: `callout ${name}` }, line));
  const list = (lines) => html("ul", {}, lines.map((line) => html("li", {}, line)));
  panel.replaceChildren();
  fill(panel, {}, [
    heading(cell, result, wording),
    html("p", { class: "reason" }, result.reason),
    notes("gate", wording.gate),
    notes("warning", result.warnings),
    neighbours(cell),
    wording.history.length > 0 && html("p", { class: "history" }, wording.history.join(" ")),
    findingsSection(result, wording),
    wording.hints.map((hint) => html("p", { class: "callout hint" }, html("b", {}, "Fix: "), hint)),
    timingSection(result, wording),
    witnessSection(result, wording),
    functionsSection(result),
    part("Assumptions", result.assumptions.length ? list(result.assumptions) : "None listed."),
    buildSection(result),
  ]);
  panel.hidden = false;
  panel.scrollTop = 0;
  panel.focus({ preventScroll: true });
  document.body.classList.add("with-cell");
  history.replaceState(null, "", linkTo(cell));
  markOpened();
}

function closeCell() {
  opened = null;
  panel.hidden = true;
  document.body.classList.remove("with-cell");
  history.replaceState(null, "", location.href.split("#")[0]);
  markOpened();
  opener?.focus();
}

function heading(cell, result, wording) {
  const build = [result.compiler, levelName(cell.level), result.mcu].join(" ");
  return html(
    "header",
    {},
    badge(cell.verdict),
    html("h1", {}, result.name),
    html("span", { class: "muted" }, build),
    html("strong", {}, wording.cycles),
    html("button", { class: "close", click: closeCell }, "Close"),
  );
}

/** The same call under the same compiler on each MCU and level, and under the other compilers. */
function neighbours(cell) {
  const ofCall = cellsOfCall[cell.call];
  const square = ofCall.filter((other) => other.compiler === cell.compiler);
  const versions = ofCall.filter((other) => other.mcu === cell.mcu && other.level === cell.level);
  const link = (other, label) => {
    if (!other) return null;
    const verdict = index.verdicts[other.verdict];
    const attributes = {
      class: `square ${verdict}${other.fails ? " fails" : ""}`,
      "data-cell": other.id,
      "aria-label": `${keyOf(other).slice(1).join(" ")}: ${verdict}`,
      "aria-current": other === cell,
    };
    return html("button", attributes, sign(other.verdict), label && ` ${label}`);
  };
  const axis = (name) => [...new Set(square.map((other) => other[name]))].sort((a, b) => a - b);
  const levels = axis("level");
  const at = (mcu, level) => square.find((other) => other.mcu === mcu && other.level === level);
  const rows = axis("mcu").map((mcu) => [index.mcus[mcu], ...levels.map((l) => link(at(mcu, l)))]);
  versions.sort((a, b) => a.compiler - b.compiler);
  return html(
    "nav",
    { "aria-label": "Other builds of this call" },
    square.length > 1 && table("builds", ["", ...levels.map(levelName)], rows),
    versions.length > 1 &&
      html("div", { class: "versions" }, versions.map((v) => link(v, index.compilers[v.compiler]))),
  );
}

function listing(name, title, lines) {
  const rows = lines.map(([label, text, guilty]) =>
    html(
      guilty ? "mark" : "div",
      {},
      html("span", { class: "gutter" }, guilty ? "\u25b6 " : "", label),
      html("span", {}, text),
    ),
  );
  const body = rows.length ? rows : html("p", { class: "muted" }, "Not in this report.");
  return html("figure", { class: `listing ${name}` }, html("figcaption", {}, title), html("pre", {}, body));
}

function findingsSection(result, wording) {
  const findings = result.findings.map((finding, order) => {
    const source = finding.source.map((l) => [String(l.line), l.text, l.line === finding.line]);
    const code = finding.disassembly.map((l) => [hex(l.address), l.text, l.address === finding.address]);
    const frames = finding.call_stack.map(({ symbol, address, file, line }) => {
      const where = file && line ? `${file}:${line}` : `0x${hex(address)}`;
      return html("li", {}, html("code", {}, symbol), " ", html("span", { class: "muted" }, where));
    });
    return html(
      "details",
      { class: "finding", ...(order === 0 && { open: "" }) },
      html("summary", {}, html("strong", {}, wording.places[order]), " ", wording.causes[order]),
      html(
        "div",
        { class: "pair" },
        listing("source", finding.file ?? "Source", source),
        listing("disassembly", finding.symbol, code),
      ),
      frames.length > 0 && html("ol", { class: "stack", "aria-label": "Call stack" }, frames),
    );
  });
  const titles = { leak: "Where it leaks", unknown: "Where the analysis stopped" };
  return findings.length > 0 && part(titles[result.verdict] ?? "Where", findings);
}

/** Hex bytes, with each run of bytes that differ from the other input marked. */
function bytesAgainst(data, other = "") {
  const runs = [];
  for (let at = 0; at < data.length; at += 2) {
    const byte = data.slice(at, at + 2);
    const differs = byte !== other.slice(at, at + 2);
    if (runs.at(-1)?.differs === differs) runs.at(-1).text += byte;
    else runs.push({ differs, text: byte });
  }
  const marked = runs.map(({ differs, text }) => (differs ? html("mark", {}, text) : text));
  return html("code", { class: "bytes" }, marked);
}

function witnessSection(result, wording) {
  const runs = result.witness;
  if (runs.length === 0) return null;
  const inputs = runs.map((run) => new Map(Object.entries(run.inputs)));
  const values = wording.values.map((run) => new Map(Object.entries(run)));
  const names = [...new Set(inputs.flatMap((run) => [...run.keys()]))];
  const rows = names.map((name) => [
    html("code", {}, name),
    ...inputs.map((run, order) => [
      values[order].has(name) && html("strong", { class: "value" }, values[order].get(name)),
      bytesAgainst(run.get(name) ?? "", inputs[order ? 0 : inputs.length - 1].get(name)),
    ]),
  ]);
  const command = html("code", {}, wording.replay);
  const copy = async ({ target }) => {
    getSelection().selectAllChildren(command);
    try {
      await navigator.clipboard.writeText(wording.replay);
      target.textContent = "Copied";
    } catch {
      target.textContent = "Selected";
    }
  };
  return part(
    "Witness",
    table("witness", ["input", ...runs.map((run) => `takes ${plural(run.cycles, "cycle")}`)], rows),
    html("p", { class: "command" }, command, html("button", { click: copy }, "Copy")),
  );
}

function functionsSection(result) {
  if (result.functions.length === 0) return null;
  const sorted = [...result.functions].sort(
    (a, b) => b.sees_secret - a.sees_secret || b.cycles - a.cycles,
  );
  const longest = sorted.reduce((most, f) => Math.max(most, f.cycles), 1);
  const rows = sorted.map((f) => [
    html("code", {}, f.symbol),
    f.sees_secret ? html("strong", {}, "\u25cf yes") : html("span", { class: "muted" }, "no"),
    number(f.calls),
    number(f.own_cycles),
    number(f.cycles),
    html("progress", { max: longest, value: f.cycles, "aria-hidden": "true" }),
  ]);
  const headings = ["function", "sees a secret", "calls", "own cycles", "with callees", ""];
  const rest = rows.slice(FEW_FUNCTIONS);
  return part(
    "Functions",
    table("functions", headings, rows.slice(0, FEW_FUNCTIONS)),
    rest.length > 0 &&
      html("details", {}, html("summary", {}, `${rest.length} more`), table("functions", headings, rest)),
  );
}

function buildSection({ build, memory, method, expected }) {
  const stack = memory?.stack == null ? "" : `, ${number(memory.stack)} of stack`;
  const facts = [
    ["Prototype", build.prototype],
    ["Decided by", method],
    ["Expected", expected.join(" or ")],
    ["Compiler version", build.compiler_version],
    ["libgcc", build.libgcc],
    ["Added flags", build.cflags.join(" ")],
    ["Flash", memory && `${number(memory.flash)} of ${number(memory.flash_available)} bytes`],
    [
      "RAM",
      memory &&
        `${number(memory.static)} static, ${number(memory.buffers)} of buffers${stack}; ` +
          `${number(memory.ram_available)} bytes there`,
    ],
    ["Image SHA-256", build.image_sha256],
    ["Seed", build.image_sha256 && String(build.seed)],
    ["Commands", build.commands.join("\n")],
  ].filter(([, value]) => value);
  const rows = facts.map(([name, value]) => [html("dt", {}, name), html("dd", {}, value)]);
  return facts.length > 0 && part("Build", html("dl", {}, rows));
}
