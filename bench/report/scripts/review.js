// The review page: cases a page at a time, their ticks, and the file that the ticks make.

const review = JSON.parse(document.scripts["review-cases"].text);
const [CASES_A_PAGE, FACES_AT_FIRST] = [48, 24];
const count = (number) => number.toLocaleString("en");
const asked = Object.entries(review.cases)
  .flatMap(([id, cases]) => cases.map((one, at) => Object.assign(one, { key: `${id}-${at}` })))
  .filter((one) => one.choices.length);

// Ticks by case, and pages by section. A browser that refuses storage keeps them until a reload.
const kept = {};
function keep(change) {
  Object.assign(kept, change);
  try {
    Object.assign(kept, JSON.parse(localStorage.getItem(review.name)), change);
    localStorage.setItem(review.name, JSON.stringify(kept));
  } catch {}
  fill(slot("ticked"), `${count(asked.filter(tickOf).length)} of ${count(asked.length)} ticked`);
}

function tickOf(one) {
  const ticked = one.key in kept ? kept[one.key] : one.given;
  return one.choices.find(([label]) => label === ticked);
}

function reviewedFace([row, caption, doubted]) {
  const [name, src] = review.faces[row];
  const words = [caption && [el("b", {}, caption), el("br")], breakable(name)];
  return el(
    doubted ? "div.face.wrong" : "div.face",
    {},
    src ? [el("img", { src, alt: "" }), el("p", {}, words)] : el("div.nameplate", {}, words),
  );
}

function facesOf({ faces }) {
  const row = el("div.row", { style: `--each: ${faces.length === 2 ? 45 : 22}%` });
  const click = () => (fill(row, faces.map(reviewedFace)), more.remove());
  const more = el("button.link", { click }, `Show all ${count(faces.length)} faces`);
  fill(row, faces.slice(0, FACES_AT_FIRST).map(reviewedFace));
  return [row, faces.length > FACES_AT_FIRST && more];
}

function caseOf(one, moveOn) {
  const inputs = one.choices.map(([label], at) =>
    el("input", { type: "radio", name: one.key, value: label, change: () => tick(at) }),
  );
  const showTick = () => inputs.forEach((input) => (input.checked = input.value === tickOf(one)?.[0]));
  function tick(at) {
    keep({ [one.key]: one.choices[at]?.[0] ?? null });
    showTick();
  }
  function keydown({ key, ctrlKey, altKey, metaKey }) {
    if (ctrlKey || altKey || metaKey || !/^\d$/.test(key) || key > inputs.length) return;
    tick(key - 1);
    if (key > 0) moveOn();
  }
  showTick();
  const clear = () => (tick(-1), inputs[0].focus());
  const choices = el(
    "div",
    { role: "radiogroup", "aria-label": one.text },
    inputs.map((input) => el("label", {}, input, ` ${input.value}`)),
    el("button.link.clear", { click: clear }, "Clear"),
  );
  const asks = inputs.length > 0;
  const heading = el("p", {}, one.text);
  return el("li.case", { tabindex: -1, keydown }, heading, facesOf(one), asks && choices);
}

function showCases(id, page) {
  const cases = review.cases[id];
  const starts = cases.map((_, at) => at).filter((at) => at % CASES_A_PAGE === 0);
  const own = cases.slice(starts[page], starts[page + 1]);
  function turnTo(to) {
    keep({ [id]: to });
    showCases(id, to)[0].focus({ preventScroll: true });
    document.getElementById(id).scrollIntoView();
  }
  function moveOn(at) {
    if (items[at + 1]) items[at + 1].focus();
    else if (starts[page + 1]) turnTo(page + 1);
  }
  const items = own.map((one, at) => caseOf(one, () => moveOn(at)));
  const step = (label, to) =>
    el("button", { click: () => turnTo(to), disabled: !(to in starts) }, label);
  const span = (start, at) => `${count(start + 1)} to ${count(starts[at + 1] ?? cases.length)}`;
  const pages = el(
    "select",
    { "aria-label": "Cases", change: () => turnTo(pages.selectedIndex) },
    starts.map((start, at) => el("option", { selected: at === page }, span(start, at))),
  );
  const paging = el("div.paging", {}, step("Previous", page - 1), pages, step("Next", page + 1));
  const widest = Math.min(4, Math.max(3, ...own.map((one) => one.faces.length)));
  fill(
    slot(`cases-${id}`),
    el("ol.cases", { style: `--faces: ${widest}` }, items),
    starts.length > 1 && el("div.footer", {}, paging),
  );
  return items;
}

slot("save").addEventListener("click", () => {
  const lines = asked.map((one) => tickOf(one)?.[1] ?? one.unticked);
  download(review.file, [...review.head, ...lines]);
});
keep({});
for (const id in review.cases) showCases(id, kept[id] ?? 0);
