// The results, linked up. A board is the cells of one run under one protocol and task.

const { measures, methods, runs, first_board } = JSON.parse(
  document.getElementById("results").textContent,
);
const boards = runs.flatMap((run) => run.boards);

for (const run of runs) {
  for (const board of run.boards) {
    board.run = run;
    board.cells = board.cells.map((number) => Object.assign(run.cells[number], { board }));
    board.scored = board.cells.filter((cell) => cell.status === "ok");
    board.scored.forEach((cell, index) => (cell.place = index + 1));
  }
}

const scoreOf = (cell, measure) => cell?.scores[measure]?.[0] ?? null;

function bestOf(cells, measure) {
  const sign = measures[measure].higher ? 1 : -1;
  const scored = cells.filter((cell) => scoreOf(cell, measure) !== null);
  return scored.sort((a, b) => sign * (scoreOf(b, measure) - scoreOf(a, measure)))[0];
}

function measureChooser(names, onChoice) {
  if (names.length === 1) return el("strong.control", {}, measures[names[0]].label);
  return chooser(
    "Measure",
    names.map((name) => [name, measures[name].label]),
    onChoice,
  );
}
