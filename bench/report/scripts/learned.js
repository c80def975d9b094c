// What a metric learned: directions and weights as images, its spectrum, its weights by landmark.

function learnedPicture(source, caption) {
  return el(
    "figure.learned",
    {},
    el("img", { src: source, alt: caption }),
    el("figcaption", {}, caption),
  );
}

function spectrumFigure([x, y]) {
  const hovertext = x.map((at, index) => `Direction ${at}: ${y[index]}`);
  const traces = [
    { x, y, hovertext, mode: x.length > 25 ? "lines" : "lines+markers", line: lineStyle(0) },
  ];
  const ticks = x.length < 10 ? { dtick: 1 } : {};
  const layout = {
    xaxis: axis("Direction", ticks),
    yaxis: axis("Stretch, relative to the first", { rangemode: "tozero" }),
  };
  return figure("How far each direction is stretched", { traces, layout });
}

function weightsFigure(cell) {
  const { means, deviations, trials } = cell.group_weights;
  const published = cell.board.run.published_weights;
  const group = cell.representation.includes("patches") ? "Landmark" : "Group of features";
  const bars = (name, y, spread, marker) => ({
    type: "bar",
    name,
    x: y.map((_, index) => index + 1),
    y,
    error_y: { array: spread, visible: Boolean(spread), color: "#39434f", thickness: 1, width: 2 },
    hovertext: y.map((weight, index) => hoverText(name, `${group} ${index + 1}: ${weight}`)),
    textposition: "none",
    marker,
  });
  const measured =
    trials > 1 ? `Measured: mean and standard deviation over ${trials} trials` : "Measured";
  const traces = [
    bars(measured, means, deviations, { color: COLOURS[0] }),
    published?.values.length === means.length &&
      bars(`Published: ${published.source}`, published.values, published.deviations, {
        color: COLOURS[5],
        pattern: { shape: "/" },
      }),
  ];
  const layout = {
    xaxis: axis(group, { dtick: 1, tickangle: 0 }),
    yaxis: axis("Weight, scaled to a mean of 1"),
  };
  return figure(`Weights of ${pipelineName(cell)}`, { traces: traces.filter(Boolean), layout });
}

function learnedBlock(cell) {
  const { directions = [], weight_image, spectrum } = cell.learned ?? {};
  const pictures = [
    ...directions.map((source, index) => learnedPicture(source, `Direction ${index + 1}`)),
    weight_image && learnedPicture(weight_image, "Pixel weights"),
  ].filter(Boolean);
  const figures = [
    spectrum && spectrumFigure(spectrum),
    cell.group_weights && weightsFigure(cell),
  ].filter(Boolean);
  const note = [
    directions.length > 0 &&
      "The directions that count most: light and dark areas are set against each other, and grey is ignored.",
    weight_image && "In the weights, lighter pixels count more.",
  ];
  return (
    pictures.length + figures.length > 0 &&
    block(
      "What it learned",
      note.filter(Boolean).join(" "),
      el("div.pictures", {}, pictures),
      el("div.figures", {}, figures),
    )
  );
}

function showWeights(run) {
  const cells = run.cells.filter((cell) => cell.group_weights);
  const holder = el("div.figures");
  const draw = (cell) => refill(holder, weightsFigure(cell));
  if (cells.length === 0) return false;
  const options = cells.map((cell) => [cell, `${pipelineName(cell)}, ${cell.board.protocol}`]);
  refill(
    slot("weights"),
    cells.length > 1 && el("div.controls", {}, chooser("Pipeline", options, draw)),
    holder,
  );
  draw(cells[0]);
  return true;
}
