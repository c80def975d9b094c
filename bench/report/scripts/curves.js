// The curves of the cells that the reader picks.

const picksKey = (board) => `curves-${boards.indexOf(board)}`;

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
  const picks = pickedCells(board, cells);
  function pick(chosen) {
    address.set({ [picksKey(board)]: [...new Set(chosen)].map(({ cell }) => cell).join(".") });
    showCurves(board);
    slot("curves").querySelector("select").focus();
  }
  function chart([kind, { name, figure }]) {
    const series = picks.map((cell, style) => ({ ...cell.curves[kind], style }));
    return chartFigure(name, { ...figure, series }, { legend: false });
  }
  function chip(cell, style) {
    const click = () => pick(picks.filter((other) => other !== cell));
    const remove = el("button.link", { click, "aria-label": `Remove ${cell.pipeline}` }, "✕");
    const name = el("span", {}, specNodes(Object.values(cell.curves)[0].name));
    return el("li", {}, swatch({ mode: "lines", line: lineStyle(style) }), name, remove);
  }
  const next = cells.find((cell) => !picks.includes(cell));
  const options = cells.map((cell) => el("option", { selected: cell === next }, rankedName(cell)));
  const list = el("select", { "aria-label": "Pipeline to add" }, options);
  const add = el("button", { click: () => pick([...picks, cells[list.selectedIndex]]) }, "Add");
  refill(
    slot("curves"),
    el("div.controls.adder", {}, el("label.control", {}, list), add),
    el("ul.legend.picks", {}, picks.map(chip)),
    picks.length > 0 && el("div.figures", {}, Object.entries(board.curves).map(chart)),
  );
  return cells.length > 0;
}
