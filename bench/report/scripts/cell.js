// The dialog that tells everything about one cell.

const dialog = document.getElementById("cell");

function factList(className, facts) {
  const fact = ([name, value]) => el("div", {}, el("dt", {}, name), el("dd", {}, value));
  return el(`dl.${className}`, {}, facts.filter(Boolean).map(fact));
}

// The cell's entries in a table's columns of one kind.
function factsIn({ columns }, kind, { place: row }) {
  const known = columns.filter((column) => column.kind === kind && column.values[row] != null);
  return known.map((column) => [column.label, entry(column, row)]);
}

function cellSummary(cell) {
  const { leaderboards, scored, sections } = cell.board;
  const [{ table }, thresholds] = [leaderboards.at(-1), sections.thresholds?.[0].exhibits[0].table];
  const step = ([name, summary]) => el("li", {}, el("strong", {}, name), " ", prose(summary));
  const notes = cell.notes.map((text) => el("li", {}, prose(text)));
  return [
    el("ul.steps", {}, explained(cell).map(step)),
    factList("scores", factsIn(table, "measure", cell)),
    factList("costs", [
      ["Rank", `${formatCount(cell.rank)} of ${formatCount(scored.length)}`],
      ...factsIn(table, "number", cell),
      ...Object.entries(cell.facts),
      ["Number (--cell)", String(cell.cell)],
      cell.tuned && ["Tuned on validation", cell.tuned],
    ]),
    notes.length > 0 && el("ul.cautions", {}, notes),
    thresholds &&
      block(
        "Thresholds",
        thresholds.notes[0],
        factList("costs", factsIn(thresholds, "number", cell)),
      ),
  ];
}

function picturesNote({ withheld, directions, spectrum, weights }) {
  if (withheld) return "Its pictures resemble faces, so they are left out on request.";
  return directions
    ? "In a direction, light and dark areas are set against each other, and grey is ignored. " +
        "In pixel weights, lighter pixels count more."
    : `There is ${spectrum || weights ? "no picture" : "nothing to draw"}: a run keeps pictures ` +
        "only of a linear map that was learned on pixels, outside a sweep.";
}

function learnedBlock(cell) {
  const picture = ([alt, src]) => el("figure.card", {}, el("img", { src, alt }), alt);
  const pictures = el("div.gallery", {}, cell.directions?.[0].figure.map(picture));
  const charts = figures([cell.spectrum ?? [], cell.weights ?? []].flat());
  return block("What it learned", picturesNote(cell), pictures, charts);
}

function cellBody(cell) {
  const { board } = cell;
  if (cell.status !== "ok") return el("p.reason", {}, prose(cell.reason));
  return [
    cellSummary(cell),
    !cell.detailed &&
      note("Its curves and examples are left out to keep this file small. Run it alone for them."),
    cell.examples && Object.keys(board.run.pictures).length > 0 && note(board.altered),
    cell.examples && exampleBlocks(cell),
    cell.mistakes && mistakeBlocks(cell),
    cell.groups && el("section.block", {}, figures(cell.groups)),
    cell.confusion && block("Confusion matrix", "", figures(cell.confusion)),
    cell.detailed && board.has_costs && learnedBlock(cell),
    cell.duel && duelBlock(cell),
  ];
}

function openCell(cell) {
  address.set({ cell: cell.id });
  showNamedCell();
}

function showNamedCell() {
  const cell = cellAt(address.get("cell"));
  if (!cell) return dialog.close();
  const label = boards.length > 1 && el("span.note", {}, cell.board.label);
  fill(slot("cell-title"), pipelineNodes(cell));
  fill(slot("cell-tags"), cell.tags.map(tag), label);
  refill(slot("cell-body"), cellBody(cell));
  if (!dialog.open) dialog.showModal();
  dialog.querySelector("button").focus();
  dialog.scrollTop = 0;
}

dialog.addEventListener("close", () => dialog.open || address.set({ cell: null }));

// Only a click that begins and ends on the backdrop closes it. A selection may end there, and the
// second half of the double click that opened it may land anywhere.
function onBackdrop({ target, x, y }) {
  const { left, right, top, bottom } = dialog.getBoundingClientRect();
  return target === dialog && (x < left || x > right || y < top || y > bottom);
}
let pressed;
addEventListener("mousedown", (event) => {
  if (event.detail < 2) pressed = { inDialog: dialog.open, onBackdrop: onBackdrop(event) };
});
function guardClick(event) {
  if (event.detail > 1 && !pressed.inDialog) event.preventDefault(), event.stopPropagation();
  else if (pressed?.onBackdrop && onBackdrop(event)) dialog.close();
}
dialog.addEventListener("click", guardClick, { capture: true });
