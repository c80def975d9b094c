// Representations against metrics, in blocks that share one scale of colour.

// Stretching a smaller range of scores over the whole scale would dress up noise.
const LEAST_SPAN = 0.1;

function heatMapFormats(grid, squares, measure) {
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
  const size = [
    380 + (squares.flat().some(({ among }) => among > 1) ? 120 : 70) * grid.columns.length,
    160 + 36 * grid.rows.length,
  ];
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
  const { label, definition, higher } = measures[measure];
  const blocks = board.grids.map((grid) => [grid, heatSquares(board, grid, measure)]);
  const values = blocks.flatMap(([, squares]) =>
    squares.flat().flatMap(({ value }) => value ?? []),
  );
  const low = Math.max(0, Math.min(...values, Math.max(...values) - LEAST_SPAN));
  const high = Math.max(...values, low + LEAST_SPAN);
  const [worst, best] = higher ? [low, high] : [high, low];
  const style = (value) => shade((value - worst) / (best - worst));
  const marksTies = measure === board.measures[0] && board.scored.length > 1;
  const key = el(
    "div.key",
    {},
    values.length > 0 &&
      el("span", {}, `worse ${formatScore(worst)}`, el("span.ramp"), `${formatScore(best)} better`),
    marksTies && el("span", {}, "● cannot be told from the best"),
  );
  return [
    el("p.note", {}, definition),
    blocks.map(([grid, squares], index) => [
      heatTable(grid, squares, label, style, marksTies),
      el(
        "div.footer",
        {},
        index ? el("span") : key,
        saveButtons("heat map", heatMapFormats(grid, squares, measure)),
      ),
    ]),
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
    board.grids.some((grid) => grid.squares.flat().some((cells) => cells.length > 1)) &&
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
