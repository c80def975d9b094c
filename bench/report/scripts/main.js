// Fills the page as its address says.

function showSection(id, shown) {
  document.getElementById(id).hidden = !shown;
  document.querySelector(`nav a[href="#${id}"]`).hidden = !shown;
}

function showBoard(board) {
  for (const node of document.querySelectorAll("[data-board]")) {
    node.hidden = !node.dataset.board.split(" ").some((at) => boards[at] === board);
  }
  for (const node of document.querySelectorAll("[data-board-label]"))
    node.textContent = board.label;
  const sections = { ...results.sections, ...board.run.sections, ...board.sections };
  for (const { id } of document.querySelectorAll("section[data-panels]")) {
    showSection(id, showPanels(id, sections[id]));
  }
  showSection("curves", showCurves(board));
  showLeaderboard(board);
  boardMenu.selectedIndex = boards.indexOf(board);
}

const namedBoard = () => boards[Number(address.get("board") ?? NaN)] ?? boards[results.first_board];

function followAddress() {
  if (address.controls() !== address.shown) showBoard(namedBoard());
  address.shown = address.controls();
  showNamedCell();
}

// A link to a section, `#curves`, would drop all that the address holds; `#at=curves` does not.
function scrollToSection() {
  const section = document.getElementById(address.get("at") ?? location.hash.slice(1));
  section?.setAttribute("tabindex", -1);
  section?.focus({ preventScroll: true });
  section?.scrollIntoView();
}

// The page is drawn too late for the browser to return to where it was scrolled.
const scrollers = () => [document.documentElement, dialog, ...document.querySelectorAll(".scroll")];
function restoreScrolling() {
  const [{ type }] = performance.getEntriesByType("navigation");
  try {
    const store = sessionStorage;
    addEventListener("pagehide", () => {
      const places = scrollers().map((box) => [box.scrollLeft, box.scrollTop]);
      store.setItem(location.pathname, JSON.stringify([location.hash, places]));
    });
    const [hash, places] = JSON.parse(store.getItem(location.pathname));
    if (type !== "navigate" && hash === location.hash)
      scrollers().forEach((box, at) => box.scrollTo(...places[at]));
  } catch {} // nothing is stored yet, or the browser refuses storage
}
document.addEventListener("click", (event) => {
  const link = event.target.closest("a[href^='#']");
  if (!link || event.ctrlKey || event.metaKey) return;
  event.preventDefault();
  address.set({ at: link.hash.slice(1) });
  scrollToSection();
});

// The verdicts come as plain markup, so that they read without scripts.
for (const button of document.querySelectorAll("[data-cell]")) {
  button.replaceWith(cellButton(cellAt(button.dataset.cell), button.dataset.words));
}

// Paper cannot be unfolded later.
addEventListener("beforeprint", () => {
  document.querySelectorAll("main details").forEach((details) => (details.open = true));
  document.querySelectorAll("[data-prints]").forEach((button) => button.click());
});

document.body.classList.remove("static");
const boardMenu = slot("boards");
boardMenu.addEventListener("change", () => {
  address.set({ board: boardMenu.selectedIndex });
  showBoard(namedBoard());
});
addEventListener("popstate", followAddress);
followAddress();
scrollToSection();
restoreScrolling();
