// One block of the heat map. It is a table, so that keyboards and screen readers can use it.

// Where on the ramp white text gains more contrast than black.
const WHITE_FROM = 0.865;

function shade(share) {
  const next = 1 + RAMPS.scores.slice(0, -1).findLastIndex(([stop]) => stop <= share);
  const [[start, from], [end, to]] = RAMPS.scores.slice(next - 1, next + 1);
  const mixed = `color-mix(in srgb, ${from}, ${to} ${(100 * (share - start)) / (end - start)}%)`;
  return `background: ${mixed}; color: ${share > WHITE_FROM ? "#fff" : "#000"}`;
}

function heatSquare({ cells, values, texts, marks, intervals }, row, [worst, best]) {
  const cell = cellAt(cells[row]);
  if (!cell) return el("td.blank", { title: "Not run" });
  const facts = [texts[row], intervals[row], ...cell.tags.map(([words]) => words), cell.reason];
  const words = `${cell.pipeline}: ${[...new Set(facts)].filter(Boolean).join(", ")}`;
  const button = el(
    "button",
    { click: () => openCell(cell), title: words, "aria-label": words, tabindex: -1 },
    texts[row],
    marks[row] && el("span.mark", {}, marks[row]),
    intervals[row] && el("small", {}, intervals[row]),
  );
  const share = Math.min(1, Math.max(0, (values[row] - worst) / (best - worst)));
  return el(`td.${cell.status}`, { style: values[row] !== null && shade(share) }, button);
}

// The map is one stop for Tab; arrow keys move within it.
function moveInHeatMap(event) {
  const steps = { ArrowUp: [-1, 0], ArrowDown: [1, 0], ArrowLeft: [0, -1], ArrowRight: [0, 1] };
  const step = steps[event.key];
  if (!step) return;
  event.preventDefault();
  const from = event.target.closest("td");
  const squares = (row) => event.currentTarget.rows[row]?.cells;
  const [row, column] = [from.parentNode.rowIndex, from.cellIndex];
  for (let n = 1, to; (to = squares(row + n * step[0])?.[column + n * step[1]]); n++) {
    const button = to.querySelector("button");
    if (!button) continue;
    [event.target.tabIndex, button.tabIndex] = [-1, 0];
    return button.focus();
  }
}

function heatTable({ title, columns: [{ texts: names }, ...columns] }, ends) {
  function heading(scope, name, ids) {
    const cell = ids.map(cellAt).find(Boolean);
    const parts = ["representation", "metric"].filter((part) => cell?.[part] === name);
    const title = tooltip(explained(cell, parts));
    return el("th", { scope, title }, el("span", {}, specNodes(name)));
  }
  function line(name, row) {
    const ids = columns.map(({ cells }) => cells[row]);
    const squares = columns.map((column) => heatSquare(column, row, ends));
    return el("tr", {}, heading("row", name, ids), squares);
  }
  const headings = columns.map(({ label, cells }) => heading("col", label, cells));
  const style = `--columns: ${columns.length}; --label: ${Math.max(...names.map((n) => n.length))}`;
  const look = columns.length > 4 ? "heat crowded" : "heat";
  const attributes = { class: look, keydown: moveInHeatMap, style, "aria-label": title };
  const box = scrolling(attributes, [el("td"), headings], el("tbody", {}, names.map(line)));
  box.querySelector("button").tabIndex = 0;
  return box;
}

function heatMap({ name, table, figure }) {
  const [worst, best] = figure.ends.map(formatScore);
  const stops = RAMPS.scores.map(([stop, colour]) => `${colour} ${100 * stop}%`);
  const ramp = el("span.ramp", { style: `background: linear-gradient(90deg, ${stops})` });
  const size = [380 + 100 * figure.x.labels.length, 160 + 36 * figure.y.labels.length];
  const buttons = saveAs(tableButtons(table, name), svgButton(name, figure, ...size));
  const key = el("div.key", {}, `worse ${worst}`, ramp, `${best} better`);
  const texts = table.columns.slice(1).flatMap((column) => column.texts);
  const blanks = Object.entries({ "": "not run", "–": "no score in this measure" })
    .filter(([text]) => texts.includes(text))
    .map(([text, meaning]) => el("div.key", {}, el("span.blank", {}, text), meaning));
  const footer = el("div.footer", {}, key, blanks, buttons);
  return el("div.map", {}, caption(table), heatTable(table, figure.ends), footer);
}
