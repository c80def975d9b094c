// A clustering's confusion matrix, before and after its clusters are matched to people.

function confusionFigure(title, people, clusters, counts) {
  const z = people.map(() => clusters.map(() => 0));
  for (const [person, cluster, count] of counts) z[person][cluster] = count;
  const hovertext = z.map((row, person) =>
    row.map((count, at) =>
      hoverText(`${counted(count, "face")} of ${people[person]} in cluster ${clusters[at]}`),
    ),
  );
  const trace = {
    type: "heatmap",
    z,
    hovertext,
    colorscale: BLUES,
    colorbar: { thickness: 10, outlinewidth: 0 },
  };
  const layout = {
    xaxis: labelledAxis("Cluster", clusters, { nticks: 11 }),
    yaxis: labelledAxis(
      "Person",
      people.map((name) => shortened(name, 14)),
      { nticks: 16, autorange: "reversed" },
    ),
  };
  return figure(title, { traces: [trace], layout }, { shape: "tall" });
}

function confusionFigures({ confusion: { people, clusters, before, after } }) {
  return el(
    "div.figures",
    {},
    confusionFigure(
      "Before matching: clusters as they were numbered",
      people,
      [...clusters].sort((a, b) => a - b),
      before,
    ),
    confusionFigure("After Hungarian matching: the diagonal is right", people, clusters, after),
  );
}

function matchingView(cells) {
  const holder = el("div");
  const draw = (cell) => refill(holder, confusionFigures(cell));
  const shown = cells.filter((cell) => cell.confusion);
  if (shown.length === 0) return null;
  draw(shown[0]);
  return [
    el(
      "div.controls",
      {},
      chooser(
        "Confusion of",
        shown.map((cell) => [cell, pipelineName(cell)]),
        draw,
      ),
    ),
    holder,
  ];
}
