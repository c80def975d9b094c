// The same pipelines across runs and protocols: one table for each task that several boards share.

function comparisonTable(group, measure) {
  const rows = new Map();
  group.forEach((board, position) => {
    for (const cell of board.cells) {
      const key = JSON.stringify([cell.representation, cell.metric]);
      if (!rows.has(key)) rows.set(key, { first: cell, cells: [] });
      rows.get(key).cells[position] = cell;
    }
  });
  const column = (board, position) => ({
    ...measureColumn(measure, (row) => row.cells[position], `${board.label} ${measure}`),
    label: board.label,
    show: ({ cells: { [position]: cell } }) => {
      if (!cell) return el("span.interval", {}, "not run");
      if (cell.status !== "ok") return cellButton(cell, tag(cell.status, cell.status));
      const tied = cell.ties_best && measure === board.measures[0];
      const mark = el("span.mark", {}, cell.place === 1 ? "★ " : "● ");
      return cellButton(cell, tied && mark, scoreNodes(cell.scores[measure]));
    },
  });
  const { higher } = measures[measure];
  const mean = (row) => {
    const scores = group.map((_, position) => scoreOf(row.cells[position], measure));
    const total = scores.reduce((sum, score) => sum + score);
    return scores.includes(null) ? null : Number((total / scores.length).toFixed(3));
  };
  const columns = [
    pipelineColumn(
      (row) => row.first,
      (row) => galleryTag(row.first),
    ),
    ...group.map(column),
    numberColumn("Mean", mean, formatScore, {
      descending: higher,
      title: "Of the scores as shown",
    }),
  ];
  if ([...rows.values()].every((row) => mean(row) === null)) columns.pop();
  const merit = (row) => (mean(row) === null ? -2 : higher ? mean(row) : -mean(row));
  const bestFirst = [...rows.values()].sort((a, b) => merit(b) - merit(a));
  return dataTable("side by side", columns, bestFirst, { pageSize: 12 }).node;
}

// Within one run, a board that shares no pipeline with another would only add an empty column.
function comparable(group) {
  const names = new Map(group.map((board) => [board, new Set(board.cells.map(pipelineName))]));
  const meet = (board, other) =>
    other !== board && [...names.get(board)].some((name) => names.get(other).has(name));
  const several = new Set(group.map((board) => board.run)).size > 1;
  return group.filter((board) => several || group.some((other) => meet(board, other)));
}

function showComparisons() {
  const tasks = [...new Set(boards.map((board) => board.task))];
  const groups = tasks.map((task) => comparable(boards.filter((board) => board.task === task)));
  const views = groups
    .filter((group) => group.length > 1)
    .map((group) => {
      const holder = el("div.comparison");
      const shared = group[0].measures.filter((name) =>
        group.every((board) => board.measures.includes(name)),
      );
      const draw = (measure) => fill(holder, comparisonTable(group, measure));
      draw(shared[0]);
      return [el("div.controls", {}, measureChooser(shared, draw)), holder];
    });
  fill(slot("side-by-side"), views);
  return views.length > 0;
}
