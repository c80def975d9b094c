// Every cell of a board, best first, with the controls that filter it.

function showLeaderboard(board) {
  const { cells, leaderboards } = board;
  const [holder, tests] = [el("div"), {}];
  let shown = null;

  const filter = () => shown?.filter((row) => Object.values(tests).every((test) => test(row)));
  const keep = (name, test) => ((tests[name] = test), filter());
  const only = (label, key, field) =>
    checkbox(label, key, (checked) => keep(key, (row) => !checked || cells[row][field]));
  const rowClass = (row) => (cells[row].ties_best && board.contested ? "tied" : cells[row].status);
  const words = cells.map(({ pipeline, representation_spec, metric_spec, tuned, tags }) =>
    searchable([pipeline, representation_spec, metric_spec, tuned, ...tags.map(([text]) => text)]),
  );
  const search = (typed) => keep("words", matcher(typed, words));

  function build(allMeasures) {
    shown = dataTable(leaderboards.at(allMeasures ? -1 : 0), { rowClass, suffix: "" });
    fill(holder, shown.node);
    filter();
  }

  const controls = [
    searchBox("Filter", "filter", "words in a pipeline", search),
    board.contested && only("Only those that tie the best", "ties", "ties_best"),
    board.scored.some((cell) => !cell.peak) && only("Only the best of each sweep", "peaks", "peak"),
    leaderboards.length > 1 && checkbox("All measures", "all", build),
  ];
  if (!shown) build(false);
  fill(slot("leaderboard"), el("div.controls", {}, controls), holder);
}
