// A suite's experiments: sweeps as curves or grids, and the cells that sweep nothing as a table.

// Beyond this many lines, their interval bands would hide one another.
const MOST_BANDS = 4;

function sweepAxis(title, values) {
  if (values.some((value) => typeof value !== "number")) {
    return [labelledAxis(title, values, { nticks: 12 }), (value) => values.indexOf(value)];
  }
  // Values that roughly double, rather than step evenly, are spread on a logarithmic axis.
  const [least, middle, most] = [values[0], values[values.length >> 1], values.at(-1)];
  const geometric = least > 0 && most >= 16 * least && middle < 0.3 * most;
  const ticks = values.length <= 10 && geometric ? { tickvals: values } : {};
  return [axis(title, { type: geometric ? "log" : "linear", ...ticks }), (value) => value];
}

const pointText = (cell, measure) =>
  hoverText(
    pipelineName(cell),
    `${measures[measure].label} ${formatScoreAndInterval(cell.scores[measure])}`,
  );

function sweepCurves(run, sweep, measure) {
  const [xaxis, position] = sweepAxis(sweep.argument, sweep.values);
  const bands = [];
  const lines = sweep.lines.map(({ name, points }, index) => {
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
      marker: { size: x.length > 25 ? 3 : 6 },
    };
  });
  const banded = lines.length <= MOST_BANDS && bands.some((band) => band.x.length > 0);
  const { label } = measures[measure];
  const layout = { xaxis, yaxis: axis(banded ? `${label}, 95 % interval shaded` : label) };
  return figure(`${label} against ${sweep.argument}`, {
    traces: [...(banded ? bands : []), ...lines],
    layout,
  });
}

function sweepGrid(run, sweep, measure) {
  const cells = sweep.cells.map((row) => row.map((number) => run.cells[number]));
  const trace = {
    type: "heatmap",
    cells,
    z: cells.map((row) => row.map((cell) => scoreOf(cell, measure))),
    hovertext: cells.map((row) => row.map((cell) => (cell ? pointText(cell, measure) : ""))),
    hoverongaps: false,
    colorscale: BLUES,
    reversescale: !measures[measure].higher,
    colorbar: { thickness: 10, outlinewidth: 0 },
  };
  const layout = {
    xaxis: labelledAxis(sweep.arguments[0], sweep.values[0], { nticks: 10 }),
    yaxis: labelledAxis(sweep.arguments[1], sweep.values[1], { nticks: 10 }),
  };
  return figure(`${measures[measure].label} of ${sweep.name}`, { traces: [trace], layout });
}

// One row for each series: its only cell, or the peak of its sweep.
function seriesTable(run, part, measure, title) {
  const rows = part.series.map((numbers) => {
    const cells = numbers.map((number) => run.cells[number]);
    return {
      cell: bestOf(cells, measure) ?? cells[0],
      among: cells.filter((cell) => cell.status === "ok").length,
    };
  });
  const peak = ({ among }) => (among > 1 ? `best of ${among} on test` : "");
  const extras = (row) => [
    peak(row) && tag(peak(row)),
    galleryTag(row.cell),
    row.cell.status !== "ok" && [
      tag(row.cell.status, row.cell.status),
      el("span.remark", {}, row.cell.reason),
    ],
  ];
  const pipeline = pipelineColumn((row) => row.cell, extras);
  const columns = [
    {
      ...pipeline,
      text: (row) => pipeline.text(row) + (peak(row) && ` (${peak(row)})`),
      fields: (row) => ({ ...pipeline.fields(row), remark: peak(row) }),
    },
    new Set(rows.map((row) => row.cell.board)).size > 1 && {
      label: "Protocol",
      value: (row) => row.cell.board.protocol,
    },
    ...[...new Set([measure, ...part.measures.slice(0, 2)])].map((name) =>
      measureColumn(name, (row) => row.cell),
    ),
  ];
  return dataTable(title, columns.filter(Boolean), rows, { pageSize: 8 }).node;
}

function experimentPart(run, part, title) {
  const view = el("div.figures");
  const draw = (measure) =>
    refill(
      view,
      part.curves.map((sweep) => sweepCurves(run, sweep, measure)),
      part.grids.map((sweep) => sweepGrid(run, sweep, measure)),
      part.series.length > 0 && seriesTable(run, part, measure, title),
    );
  draw(part.measures[0]);
  return [
    part.measures.length > 1 && el("div.controls", {}, measureChooser(part.measures, draw)),
    view,
    part.matchings.length > 0 && matchingView(part.matchings.map((number) => run.cells[number])),
  ];
}

function showExperiments(run) {
  const blocks = run.experiments.map(({ title, description, parts }) =>
    block(
      title,
      description,
      parts.map((part) => experimentPart(run, part, title)),
    ),
  );
  refill(slot("experiments"), blocks);
  return blocks.length > 0;
}
