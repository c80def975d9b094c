// The results, linked up. A cell is one pipeline's result; a board, the cells that are compared.

const packed = Uint8Array.from(atob(document.scripts.results.text), (sign) => sign.charCodeAt(0));
const unpacked = new Blob([packed]).stream().pipeThrough(new DecompressionStream("deflate"));
const results = await new Response(unpacked).json();
const { measures, methods, runs } = results;
const { COLOURS, GREY, RAMPS, LEAST_SPAN } = results.rules;
const boards = runs.flatMap((run) => run.boards.map((board) => Object.assign(board, { run })));

const cellsById = new Map(runs.flatMap((run) => run.cells).map((cell) => [`${cell.id}`, cell]));
const cellAt = (id) => cellsById.get(`${id}`);

for (const board of boards) {
  board.cells = board.cells.map((id) => Object.assign(cellAt(id), { board }));
  board.scored = board.cells.filter((cell) => cell.status === "ok");
}
