// The figures that shapes.py describes, in Plotly's terms.

const DASHES = ["solid", "dash", "dot"];
const SYMBOLS = ["circle", "square", "diamond", "triangle-up", "triangle-down"];

const lineStyle = (index) => ({
  color: index == null ? GREY : COLOURS[index % COLOURS.length],
  dash: DASHES[(index ?? 0) % DASHES.length],
  width: 2,
});

// Plotly has no such scale. This is Abramowitz and Stegun's 26.2.23, exact to under a pixel.
function normalDeviate(share) {
  const t = Math.sqrt(-2 * Math.log(Math.min(share, 1 - share)));
  const size =
    t -
    (2.515517 + t * (0.802853 + t * 0.010328)) /
      (1 + t * (1.432788 + t * (0.189269 + t * 0.001308)));
  return share < 0.5 ? -size : size;
}

const positionOn = ({ scale }, value) =>
  scale === "deviate" && value != null ? normalDeviate(value) : value;

function valueOn({ labels, percent }, value) {
  if (value == null) return "–";
  if (labels) return labels[value];
  const rounded = (number) => number.toLocaleString("en", { maximumSignificantDigits: 4 });
  return percent ? `${rounded(100 * value)} %` : rounded(value);
}

function plottedAxis(described, values) {
  const { title, scale, ends, ticks, labels, percent } = described;
  if (labels) return labelledAxis(title, labels, { nticks: 12 });
  const high = Math.max(...values, LEAST_SPAN);
  // Thousands written in full would print over one another on a phone.
  const plainFormat = values.every((value) => value >= 1) && scale === "log" ? "~s" : ",~r";
  return axis(title, {
    tickformat: percent ? "~p" : plainFormat,
    ...(scale === "log" && { type: "log", nticks: 4 }),
    ...(scale === "score" && { autorangeoptions: { include: [high - LEAST_SPAN, high] } }),
    range: ends,
    tickvals: ticks?.map((tick) => positionOn(described, tick)),
    ticktext: ticks?.map((tick) => valueOn(described, tick).replace(" ", "")),
  });
}

function pointText(chart, series, at) {
  const [low, high] = [series.low?.[at], series.high?.[at]];
  const spread = series.mark === "bars" ? "Give or take one deviation" : "95 % interval";
  const written = (value) => valueOn(chart.y, value);
  return hoverText(
    cellAt(series.cells?.[at])?.pipeline ?? series.name,
    `${chart.x.title}: ${valueOn(chart.x, series.x[at])}`,
    `${chart.y.title}: ${written(series.y[at])}`,
    low != null && `${spread}: ${written(low)} to ${written(high)}`,
    series.notes?.[at],
  );
}

function seriesLook({ mark, style, x, texts }) {
  const line = lineStyle(style);
  const marker = { color: line.color, symbol: SYMBOLS[(style ?? 0) % SYMBOLS.length] };
  const size = x.length > 200 ? 6 : 9;
  const path = { mode: "lines+markers", line, marker: { ...marker, size: x.length > 25 ? 3 : 7 } };
  return {
    line: { mode: "lines", line },
    path,
    band: path,
    points: {
      mode: texts ? "markers+text" : "markers",
      marker: { ...marker, size },
      ...(texts && { text: texts.map(plain), textposition: "top center", cliponaxis: false }),
    },
    rings: { mode: "markers", marker: { ...marker, symbol: "circle-open", size: size - 2 } },
    steps: {
      mode: "lines+text",
      line: { ...line, dash: "dot", shape: "hv" },
      text: texts,
      textposition: x.map((_, at) => (at ? "top left" : "top center")),
      cliponaxis: false,
      hoverinfo: "skip",
    },
    bars: {
      type: "bar",
      textposition: "none",
      marker: { color: line.color, pattern: { shape: style ? "/" : "" } },
    },
    guide: { mode: "lines", line: { color: "#c5ccd6", width: 1 }, hoverinfo: "skip" },
  }[mark];
}

function bandTrace({ x, low, high, style }) {
  const bounded = x.map((_, at) => at).filter((at) => low[at] != null);
  const back = [...bounded].reverse();
  return {
    x: [...bounded, ...back].map((at) => x[at]),
    y: [...bounded.map((at) => low[at]), ...back.map((at) => high[at])],
    mode: "none",
    fill: "toself",
    fillcolor: `${lineStyle(style).color}18`,
    hoverinfo: "skip",
  };
}

function errorBars({ y, low, high, mark, style }) {
  const lengths = (ends) => ends.map((end, at) => (end == null ? null : Math.abs(end - y[at])));
  const color = mark === "bars" ? "#39434f" : lineStyle(style).color;
  return { array: lengths(high), arrayminus: lengths(low), color, thickness: 1, width: 2 };
}

function plottedChart(chart) {
  const all = chart.series;
  const traces = all.map((series) => ({
    name: series.name,
    cells: series.cells,
    x: series.x.map((value) => positionOn(chart.x, value)),
    y: series.y.map((value) => positionOn(chart.y, value)),
    hovertext: series.x.map((_, at) => pointText(chart, series, at)),
    ...(series.low && series.mark !== "band" && { error_y: errorBars(series) }),
    ...seriesLook(series),
  }));
  const values = (side) => all.flatMap((series) => series[side]).filter((value) => value != null);
  return {
    traces: [...all.filter(({ mark }) => mark === "band").map(bandTrace), ...traces],
    layout: { xaxis: plottedAxis(chart.x, values("x")), yaxis: plottedAxis(chart.y, values("y")) },
  };
}

function plottedMatrix({ x, y, unit, squares, ends, ramp, texts }) {
  const counts = ramp === "counts";
  const grid = (empty, entry) => {
    const rows = y.labels.map(() => x.labels.map(() => empty));
    squares.forEach(([row, column], at) => (rows[row][column] = entry(at)));
    return rows;
  };
  const z = grid(counts ? 0 : null, (at) => squares[at][2]);
  const describe = (value, row, column) =>
    hoverText(
      `${y.title}: ${y.labels[row]}`,
      `${x.title}: ${x.labels[column]}`,
      `${unit}: ${formatCount(value)}`,
    );
  const trace = {
    type: "heatmap",
    z,
    hovertext: z.map((values, row) => values.map((value, column) => describe(value, row, column))),
    text: grid("", (at) => texts?.[at].replace("\n", "<br>") ?? ""),
    texttemplate: texts && "%{text}",
    ...(!counts && { xgap: 1, ygap: 1 }),
    colorscale: RAMPS[ramp],
    reversescale: ends[0] > ends[1],
    zmin: Math.min(...ends),
    zmax: Math.max(...ends),
    colorbar: { thickness: 10, outlinewidth: 0 },
  };
  // An axis with no title has names, each of which must be read.
  function side({ title, labels }, nticks, more) {
    const short = labels.map((label) => shortened(label, 14));
    return labelledAxis(title, title ? short : labels, { ...(title && { nticks }), ...more });
  }
  const yaxis = side(y, counts ? 16 : 10, { autorange: "reversed" });
  return { traces: [trace], layout: { xaxis: side(x, 11), yaxis } };
}

const plotted = (shape) => (shape.squares ? plottedMatrix : plottedChart)(shape);
