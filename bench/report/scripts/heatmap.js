// Representations against metrics. It is a table, so that keyboards and screen readers can use it.

function shade(share) {
  const channels = (hex) => [1, 3, 5].map((at) => parseInt(hex.slice(at, at + 2), 16));
  const [from, to] = (share < 0.5 ? BLUES.slice(0, 2) : BLUES.slice(1)).map(([, hex]) =>
    channels(hex),
  );
  const part = share < 0.5 ? 2 * share : 2 * share - 1;
  const mixed = from.map((value, index) => Math.round(value + part * (to[index] - value)));
  return `background: rgb(${mixed}); color: ${share > 0.73 ? "#fff" : "#000"}`;
}

// What each square shows: its best cell, or the first when none was scored.
function heatSquares(board, measure) {
  return board.grid.squares.map((row) =>
    row.map((numbers) => {
      const cells = numbers.map((number) => board.run.cells[number]);
      const cell = bestOf(cells, measure) ?? cells.find((c) => c.status === "failed") ?? cells[0];
      const among = cells.filter((c) => c.status === "ok").length;
      return { cell, among, value: scoreOf(cell, measure) };
    }),
  );
}

function squareText({ cell, among, value }) {
  if (!cell) return "";
  if (cell.status !== "ok") return cell.status;
  return formatScore(value) + (among > 1 ? ` (best of ${among} on test)` : "");
}

function heatSquare(square, style, marksTies) {
  const { cell, among, value } = square;
  if (!cell) return el("td");
  const scored = cell.status === "ok";
  const tied = marksTies && cell.ties_best;
  const words = `${pipelineName(cell)}: ${squareText(square)}. ${tied ? "Ties the best." : cell.reason}`;
  const button = el(
    "button",
    { click: () => openCell(cell), title: words, "aria-label": words, tabindex: -1 },
    scored ? formatScore(value) : cell.status,
    tied && el("span.mark", {}, "●"),
    among > 1 && el("small", {}, `best of ${among}`),
  );
  return el(`td.${cell.status}`, { style: value !== null && style(value) }, button);
}

// The map is one stop for Tab; arrow keys move within it.
function moveInHeatMap(event) {
  const step = { ArrowUp: [-1, 0], ArrowDown: [1, 0], ArrowLeft: [0, -1], ArrowRight: [0, 1] }[
    event.key
  ];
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

function heatMapFormats({ grid }, squares, measure) {
  const rows = (entry) => [
    [measures[measure].label, ...grid.columns],
    ...squares.map((row, index) => [grid.rows[index], ...row.map(entry)]),
  ];
  const trace = {
    type: "heatmap",
    z: squares.map((row) => row.map((square) => square.value)),
    text: squares.map((row) => row.map((square) => squareText(square).replace(" (", "<br>("))),
    texttemplate: "%{text}",
    textfont: { size: 10 },
    colorscale: BLUES,
    reversescale: !measures[measure].higher,
    colorbar: { title: { text: plain(measures[measure].label) }, thickness: 12 },
    xgap: 2,
    ygap: 2,
  };
  const layout = {
    xaxis: labelledAxis("", grid.columns, { side: "top" }),
    yaxis: labelledAxis("", grid.rows, { autorange: "reversed" }),
  };
  const size = [380 + (grid.folded ? 120 : 70) * grid.columns.length, 160 + 36 * grid.rows.length];
  const exact = (square) => (square.among === 1 ? square.value : squareText(square));
  return {
    ...tableFormats(
      () => rows(exact),
      () => rows(squareText),
    ),
    SVG: ["svg", () => toSvg({ traces: [trace], layout }, ...size)],
  };
}

function heatMap(board, measure) {
  const { grid } = board;
  const squares = heatSquares(board, measure);
  const values = squares
    .flat()
    .map((square) => square.value)
    .filter((value) => value !== null);
  const [low, high] = [Math.min(...values), Math.max(...values)];
  const [worst, best] = measures[measure].higher ? [low, high] : [high, low];
  const style = (value) => shade(high > low ? (value - worst) / (best - worst) : 0.5);
  const marksTies = measure === board.measures[0] && board.scored.length > 1;
  const line = (row, index) =>
    el(
      "tr",
      {},
      el("th", { scope: "row" }, grid.rows[index]),
      row.map((s) => heatSquare(s, style, marksTies)),
    );
  const table = el(
    "table.heat",
    {
      keydown: moveInHeatMap,
      style: `--columns: ${grid.columns.length}; --label: ${Math.max(...grid.rows.map((name) => name.length))}`,
      "aria-label": `${measures[measure].label} by representation and metric`,
    },
    el(
      "thead",
      {},
      el(
        "tr",
        {},
        el("td"),
        grid.columns.map((name) => el("th", { scope: "col" }, name)),
      ),
    ),
    el("tbody", {}, squares.map(line)),
  );
  table.querySelector("button").tabIndex = 0;
  const key = el(
    "div.key",
    {},
    values.length > 0 &&
      el("span", {}, `worse ${formatScore(worst)}`, el("span.ramp"), `${formatScore(best)} better`),
    marksTies && el("span", {}, "● cannot be told from the best"),
  );
  return [
    el("p.note", {}, measures[measure].definition),
    el("div.scroll", {}, table),
    el("div.footer", {}, key, saveButtons("heat map", heatMapFormats(board, squares, measure))),
  ];
}

function unscoredCells(board) {
  const reasons = new Map();
  for (const cell of board.cells.filter(({ status }) => status !== "ok")) {
    const key = `${cell.status}: ${cell.reason}`;
    reasons.set(key, [...(reasons.get(key) ?? []), cell]);
  }
  const item = (cells) =>
    el(
      "li",
      {},
      el(
        "details",
        {},
        el(
          "summary",
          {},
          tag(`${formatCount(cells.length)} ${cells[0].status}`, cells[0].status),
          " ",
          cells[0].reason,
        ),
        el("p.note", {}, cells.map(pipelineName).join("; ")),
      ),
    );
  return reasons.size > 0 && el("ul.unscored", {}, [...reasons.values()].map(item));
}

function showHeatMap(board) {
  const map = el("div");
  const draw = (measure) => fill(map, heatMap(board, measure));
  draw(board.measures[0]);
  fill(
    slot("heat-map"),
    board.grid.folded &&
      el(
        "p.note",
        {},
        "Each sweep is folded into one square, which shows its best score on the test faces and is " +
          "therefore optimistic. The whole sweeps are under Experiments.",
      ),
    el("div.controls", {}, measureChooser(board.measures, draw)),
    map,
    unscoredCells(board),
  );
}
