// The curves of the cells that the reader picks.

// Each picked cell keeps its line style while others come and go.
const picks = new Map();

const picksKey = (board) => `curves-${boards.indexOf(board)}`;

function setPicked(cell, picked) {
  let style = 0;
  while ([...picks.values()].includes(style)) style++;
  if (picked) picks.set(cell, style);
  else picks.delete(cell);
  const numbers = [...picks.keys()].map(({ number }) => number);
  address.set({ [picksKey(cell.board)]: numbers.join(".") });
  drawCurves(cell.board);
}

function drawCurves(board) {
  function chart([kind, { name, figure }]) {
    const series = [...picks].map(([cell, style]) => ({ ...cell.curves[kind], style }));
    return chartFigure(name, { ...figure, series }, { legend: false });
  }
  function chip([cell, style]) {
    const click = () => (
      slot("curve-adder").querySelector("select").focus(),
      setPicked(cell, false)
    );
    return el(
      "li",
      {},
      swatch({ mode: "lines", line: lineStyle(style) }),
      el("span", {}, specNodes(Object.values(cell.curves)[0].name)),
      el("button.remove", { click, "aria-label": `Remove ${cell.pipeline}` }, "×"),
    );
  }
  const charts = picks.size > 0 && el("div.figures", {}, Object.entries(board.curves).map(chart));
  refill(slot("curves"), el("ul.legend.picks", {}, [...picks].map(chip)), charts);
}

// What the reader picked on this board, or else the same pipelines as on another, or the usual.
function pickedCells(board, cells) {
  const named = (one) =>
    address
      .get(picksKey(one))
      ?.split(".")
      .flatMap((n) => one.run.cells[n] ?? []);
  const elsewhere = boards.flatMap((other) => named(other) ?? []).map((cell) => cell.pipeline);
  const same = cells.filter((cell) => elsewhere.includes(cell.pipeline));
  const usual = board.first_picks.map(cellAt);
  return (named(board) ?? (same.length > 0 ? same : usual)).filter((cell) => cells.includes(cell));
}

function showCurves(board) {
  const cells = board.scored.filter((cell) => cell.curves);
  picks.clear();
  pickedCells(board, cells).forEach((cell, style) => picks.set(cell, style));
  const next = cells.find((cell) => !picks.has(cell));
  const options = cells.map((cell) => el("option", { selected: cell === next }, rankedName(cell)));
  const list = el("select", { "aria-label": "Pipeline to add" }, options);
  const add = () =>
    picks.has(cells[list.selectedIndex]) || setPicked(cells[list.selectedIndex], true);
  fill(slot("curve-adder"), el("label.control", {}, list), el("button", { click: add }, "Add"));
  drawCurves(board);
  return cells.length > 0;
}
