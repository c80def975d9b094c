// The dialog that tells everything about one cell.

const dialog = document.getElementById("cell");

function factList(className, facts) {
  const entry = ([name, value]) => el("div", {}, el("dt", {}, name), el("dd", {}, value));
  return el(`dl.${className}`, {}, facts.filter(Boolean).map(entry));
}

function cellSummary(cell) {
  const { board } = cell;
  const scores = board.measures.filter((name) => cell.scores[name]);
  const step = ([name, summary]) => el("li", {}, el("strong", {}, name), ` ${summary}`);
  return [
    el("ul.steps", {}, stepsOf(pipelineName(cell)).map(step)),
    factList(
      "scores",
      scores.map((name) => [measures[name].label, scoreNodes(cell.scores[name])]),
    ),
    factList("costs", [
      ["Place", `${formatCount(cell.place)} of ${formatCount(board.scored.length)}`],
      cell.place > 1 &&
        cell.p_value != null && ["p against the best (Holm)", formatP(cell.p_value)],
      cell.validation != null && ["On validation faces", formatScore(cell.validation)],
      ["Features", `${formatSeconds(cell.feature_seconds)} s`],
      ["Fit", `${formatSeconds(cell.fit_seconds)} s`],
      ["Query", `${formatSeconds(cell.query_seconds)} s`],
      ["Feature size", formatCount(cell.feature_size)],
      cell.trials > 1 && ["Trials", formatCount(cell.trials)],
      ["Queries", formatCount(cell.queries)],
      cell.unmatched > 0 && ["Without a true match", formatCount(cell.unmatched)],
      cell.tied > 0 && ["With tied distances", formatCount(cell.tied)],
      ...Object.entries(cell.thresholds).map(([name, distance]) => [
        `Threshold for ${measures[name].label}`,
        String(distance),
      ]),
      cell.tuned && ["Tuned on validation", cell.tuned],
    ]),
    cell.notes.length > 0 &&
      el(
        "ul.cautions",
        {},
        cell.notes.map((note) => el("li", {}, note)),
      ),
  ];
}

function cellBody(cell) {
  if (cell.status !== "ok") return el("p.reason", {}, cell.reason);
  return [
    cellSummary(cell),
    !cell.detailed &&
      el(
        "p.note",
        {},
        "To keep this file small, this cell's curves and examples are left out. Run it on its own to see them.",
      ),
    cell.examples &&
      cell.board.run.sheet &&
      /misalign=(?!\(0, 0\))/.test(cell.board.protocol) &&
      el("p.note.block", {}, "Faces are shown as they were before being turned and shifted."),
    cell.examples && [queryBlocks(cell), peopleBlocks(cell)],
    cell.groups && block("Scores by group", "", groupTable(cell)),
    cell.confusion && block("Confusion matrix", "", confusionFigures(cell)),
    learnedBlock(cell),
    cell.duel && duelBlock(cell),
  ];
}

function openCell(cell) {
  fill(slot("cell-title"), pipelineNodes(cell));
  fill(
    slot("cell-tags"),
    cellTags(cell),
    boards.length > 1 && el("span.note", {}, cell.board.label),
  );
  refill(slot("cell-body"), cellBody(cell));
  if (!dialog.open) dialog.showModal();
  dialog.querySelector("button").focus();
  dialog.scrollTop = 0;
}

// The backdrop is the only part of the dialog that its content does not cover.
dialog.addEventListener("click", (event) => event.target === dialog && dialog.close());
