// Accuracy against what it costs.

const COSTS = [
  [(cell) => cell.feature_seconds + cell.fit_seconds + cell.query_seconds, "Total time (s)"],
  [(cell) => cell.query_seconds, "Query time (s)"],
  [(cell) => cell.fit_seconds, "Fit time (s)"],
  [(cell) => cell.feature_size, "Feature size"],
];
// A logarithmic axis has no zero, and a fixed metric takes no time to fit.
const LEAST_COST = 1e-3;

// The cells that no cheaper cell matches.
function frontier(cells, cost, measure) {
  const sign = measures[measure].higher ? 1 : -1;
  const merit = (cell) => sign * scoreOf(cell, measure);
  const front = [];
  for (const cell of [...cells].sort((a, b) => cost(a) - cost(b) || merit(b) - merit(a))) {
    if (front.length === 0 || merit(cell) > merit(front.at(-1))) front.push(cell);
  }
  return front;
}

function costView(board, [exactCost, costLabel], measure) {
  const cost = (cell) => Math.max(exactCost(cell), LEAST_COST);
  const formatCost = costLabel.endsWith("(s)") ? formatSeconds : formatCount;
  const { label } = measures[measure];
  const scored = board.scored.filter((cell) => scoreOf(cell, measure) !== null);
  const front = frontier(scored, cost, measure);
  const describe = (cell) =>
    hoverText(
      pipelineName(cell),
      `${label} ${formatScore(scoreOf(cell, measure))}`,
      `${costLabel} ${formatCost(exactCost(cell))}`,
    );
  const trace = (name, cells, look) => ({
    name,
    cells,
    x: cells.map(cost),
    y: cells.map((cell) => scoreOf(cell, measure)),
    hovertext: cells.map(describe),
    mode: "markers",
    ...look,
  });
  // Places link the points to the table beside them, where they would not overprint.
  const range = scoreRange(scored.map((cell) => scoreOf(cell, measure)));
  const step = (at) => Math.abs(scoreOf(front[at + 1], measure) - scoreOf(front[at], measure));
  const labelled = (at) => at === front.length - 1 || step(at) > 0.07 * (range[1] - range[0]);
  const side = measures[measure].higher ? "top" : "middle";
  const size = scored.length > 200 ? 6 : 9;
  const traces = [
    trace("Nothing cheaper scores as well; # is the place", front, {
      mode: "lines+markers+text",
      text: front.map((cell, at) => (labelled(at) ? `#${cell.place}` : "")),
      textposition: front.map((_, at) => (at ? `${side} left` : "top center")),
      cliponaxis: false,
      marker: { size: 10, opacity: 0 },
      line: { ...lineStyle(1), dash: "dot", shape: "hv" },
    }),
    trace(
      "Behind the best",
      scored.filter((cell) => !cell.ties_best),
      { marker: { color: GREY, symbol: "circle-open", size: size - 2 } },
    ),
    trace(
      "Cannot be told from the best",
      scored.filter((cell) => cell.ties_best),
      { marker: { color: COLOURS[0], symbol: "circle", size } },
    ),
  ].filter(({ cells }) => cells.length > 0);
  const costs = scored.map(cost);
  const narrow = Math.max(...costs) < 30 * Math.min(...costs);
  const scale = narrow
    ? { rangemode: "tozero" }
    : { ...logarithmicTicks(costs), tickformat: ",~r" };
  const layout = { xaxis: axis(costLabel, scale), yaxis: axis(label, { range }) };
  const columns = [
    numberColumn("#", (cell) => cell.place, formatCount, { class: "place" }),
    pipelineColumn((cell) => cell, galleryTag),
    measureColumn(measure),
    numberColumn(costLabel, exactCost, formatCost),
  ];
  return [
    figure(`${label} against ${costLabel.replace(" (s)", "").toLowerCase()}`, { traces, layout }),
    el(
      "div",
      {},
      el("p.caption", {}, "Nothing cheaper scores as well on the test set"),
      dataTable("best for the cost", columns, [...front].reverse(), { pageSize: 6 }).node,
    ),
  ];
}

function showCost(board) {
  const view = el("div.figures");
  let [cost, measure] = [COSTS[0], board.measures[0]];
  const draw = () => board.scored.length > 0 && refill(view, costView(board, cost, measure));
  refill(
    slot("cost"),
    el(
      "div.controls",
      {},
      measureChooser(board.measures, (choice) => ((measure = choice), draw())),
      chooser(
        "Cost",
        COSTS.map((entry) => [entry, entry[1]]),
        (choice) => ((cost = choice), draw()),
      ),
    ),
    view,
  );
  draw();
}
