// One face: its thumbnail from the run's sheet, or its name where there is none.

const personOf = (run, row) => run.people[run.faces[row][0]];
const samePerson = (run, row, other) => run.faces[row][0] === run.faces[other][0];

const breakable = (name) => name.split(/(?<=[_/])/).map((part) => [part, el("wbr")]);

function thumbnail(run, row) {
  const { sheet } = run;
  const tile = sheet?.tiles[row];
  if (tile === undefined) return null;
  const { width, height, columns, step } = sheet;
  sheet.loading ??= new Promise((resolve) => {
    const image = el("img", { load: () => resolve(image), src: sheet.image });
  });
  const canvas = el("canvas", { width, height, role: "img", "aria-label": personOf(run, row) });
  const [x, y] = [(tile % columns) * step[0], Math.floor(tile / columns) * step[1]];
  sheet.loading.then((image) =>
    canvas.getContext("2d").drawImage(image, x, y, width, height, 0, 0, width, height),
  );
  return canvas;
}

// `role` is "query", "right", "wrong" or "plain"; right and wrong differ in sign and border too.
function faceTile(run, row, role = "plain") {
  const [person, name] = [personOf(run, row), run.faces[row][1]];
  const picture = thumbnail(run, row);
  const sign = { right: "✓", wrong: "✗" }[role];
  return el(
    `div.face.${role}`,
    { title: `${person}: ${name}` },
    picture ??
      el("div.nameplate", {}, el("strong", {}, breakable(person)), el("span", {}, breakable(name))),
    sign && el("span.sign", { role: "img", "aria-label": role }, sign),
    picture && el("div.name", {}, breakable(person)),
  );
}
