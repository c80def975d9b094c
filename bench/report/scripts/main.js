// Fills the page for the chosen board.

let shownRun = null;

function showSection(id, shown) {
  document.getElementById(id).hidden = !shown;
  document.querySelector(`nav a[href="#${id}"]`).hidden = !shown;
}

function showBoard(board) {
  for (const node of document.querySelectorAll("[data-board]")) {
    node.hidden = boards[node.dataset.board] !== board;
  }
  for (const node of document.querySelectorAll("[data-board-label]"))
    node.textContent = board.label;
  showSection("curves", board.curves.length > 0);
  showSection("cost", board.scored.length > 1);
  showSection("groups", showGroups(board));
  showHeatMap(board);
  showCurves(board);
  showLeaderboard(board);
  showCost(board);
  if (board.run === shownRun) return;
  shownRun = board.run;
  showSection("experiments", showExperiments(shownRun));
  showSection("published", showPublished(shownRun));
  showSection("weights", showWeights(shownRun));
}

for (const button of document.querySelectorAll("[data-cell]")) {
  const { run } = boards[button.closest("[data-of-board]").dataset.ofBoard];
  button.addEventListener("click", () => openCell(run.cells[button.dataset.cell]));
}

// Closed <details> would print without their content.
addEventListener("beforeprint", () => {
  document.querySelectorAll("main details").forEach((details) => (details.open = true));
});

document.body.classList.remove("static");
if (boards.length > 1) {
  fill(
    slot("boards"),
    chooser(
      "Showing",
      boards.map((board) => [board, board.label]),
      showBoard,
    ),
  );
}
showComparisons();
showBoard(boards[0]);
