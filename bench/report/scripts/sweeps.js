// A sweep as curves, or with two swept arguments as a grid.

// Beyond this many lines, their interval bands would hide one another.
const MOST_BANDS = 3;

function sweepAxis(title, values) {
  if (values.some((value) => typeof value !== "number")) {
    return [labelledAxis(title, values, { nticks: 12 }), (value) => values.indexOf(value)];
  }
  // Values that roughly double, rather than step evenly, are spread on a logarithmic axis.
  const [least, middle, most] = [values[0], values[values.length >> 1], values.at(-1)];
  const geometric = least > 0 && most >= 16 * least && middle < 0.3 * most;
  const ticks = values.length <= (geometric ? 12 : 5) ? { tickvals: values } : {};
  return [axis(title, { type: geometric ? "log" : "linear", ...ticks }), (value) => value];
}

const pointText = (cell, measure) =>
  hoverText(
    pipelineName(cell),
    `${measures[measure].label} ${formatScoreAndInterval(cell.scores[measure])}`,
  );

const isBanded = (sweep) => sweep.lines.length <= MOST_BANDS;

// One range for all the curves of an experiment, so that its figures can be compared by eye.
function sweepRange(run, sweeps, measure) {
  const values = sweeps.flatMap((sweep) =>
    sweep.lines
      .flatMap(({ points }) => points.map(([, number]) => run.cells[number].scores[measure] ?? []))
      .flatMap((score) => score.slice(0, isBanded(sweep) ? 3 : 1)),
  );
  return scoreRange(values.filter((value) => value !== null));
}

function sweepCurves(run, sweep, measure, range) {
  const [xaxis, position] = sweepAxis(sweep.argument, sweep.values);
  const bands = [];
  const scored = sweep.lines.filter(({ points }) =>
    points.some(([, number]) => scoreOf(run.cells[number], measure) !== null),
  );
  if (scored.length === 0) return null;
  const lines = scored.map(({ name, points }, index) => {
    const cells = points.map(([, number]) => run.cells[number]);
    const x = points.map(([value]) => position(value));
    const line = lineStyle(index);
    const bounded = cells.flatMap((cell, at) =>
      cell.scores[measure]?.[1] == null ? [] : [[x[at], cell.scores[measure]]],
    );
    const outline = [
      ...bounded.map(([at, s]) => [at, s[1]]),
      ...bounded.reverse().map(([at, s]) => [at, s[2]]),
    ];
    bands.push({
      x: outline.map(([at]) => at),
      y: outline.map(([, bound]) => bound),
      mode: "none",
      fill: "toself",
      fillcolor: `${line.color}18`,
      hoverinfo: "skip",
    });
    const y = cells.map((cell) => scoreOf(cell, measure));
    const hovertext = cells.map((cell) => pointText(cell, measure));
    return {
      name,
      cells,
      x,
      y,
      hovertext,
      line,
      mode: "lines+markers",
      marker: { size: x.length > 25 ? 3 : 7, symbol: SYMBOLS[index % SYMBOLS.length] },
    };
  });
  const banded = isBanded(sweep) && bands.some((band) => band.x.length > 0);
  const { label } = measures[measure];
  const layout = {
    xaxis,
    yaxis: axis(banded ? `${label}, 95 % interval shaded` : label, { range }),
  };
  const subject = sweep.subject && `${sweep.subject}: `;
  return figure(`${subject}${label} against ${sweep.argument}`, {
    traces: [...(banded ? bands : []), ...lines],
    layout,
  });
}

// `ends` are the scores at the ends of the colours.
function sweepGrid(run, sweep, measure, ends) {
  const cells = sweep.cells.map((row) => row.map((number) => run.cells[number]));
  const trace = {
    type: "heatmap",
    cells,
    z: cells.map((row) => row.map((cell) => scoreOf(cell, measure))),
    hovertext: cells.map((row) => row.map((cell) => (cell ? pointText(cell, measure) : ""))),
    hoverongaps: false,
    xgap: 1,
    ygap: 1,
    ...colouring(ends),
  };
  const layout = {
    xaxis: labelledAxis(sweep.arguments[0], sweep.values[0], { nticks: 10 }),
    yaxis: labelledAxis(sweep.arguments[1], sweep.values[1], { nticks: 10 }),
  };
  const peak = bestOf(cells.flat(), measure);
  if (peak) {
    const y = cells.findIndex((row) => row.includes(peak));
    const font = { color: "#fff", size: 14, shadow: "0 0 2px #000" };
    layout.annotations = [{ x: cells[y].indexOf(peak), y, text: "★", font, showarrow: false }];
  }
  return figure(`${sweep.name}: ${measures[measure].label}, ★ at its peak`, {
    traces: [trace],
    layout,
  });
}
