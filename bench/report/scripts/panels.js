// The exhibits and panels of exhibits/exhibit.py.

const MOST_COLUMNS_IN_HALF = 5;
const MOST_WITHOUT_CONTENTS = 4;

const caption = ({ title, notes }) => [el("p.caption", {}, title), note(notes.join(" "))];

function exhibitNodes(exhibit) {
  const { name, table, figure } = exhibit;
  if (table && figure?.squares) return heatMap(exhibit);
  const kind = table?.columns.length > MOST_COLUMNS_IN_HALF ? "div.broad" : "div";
  const listed = table && el(kind, {}, caption(table), dataTable(exhibit).node);
  return [figure && chartFigure(name, figure), listed];
}

const figures = (exhibits = []) => el("div.figures", {}, exhibits.map(exhibitNodes));

// By what an exhibit depends on: the menu's label, and the text of each choice.
const MENUS = {
  measure: ["Measure", (name) => measures[name][0]],
  cost: ["Cost", String],
  pipeline: ["Pipeline", (id) => menuName(cellAt(id))],
};
const menuName = ({ pipeline, board }) =>
  board === namedBoard() ? pipeline : `${pipeline}, ${board.label}`;

const ofCells = ({ cells, part }) =>
  cells.flatMap((id) => cellAt(id)[part]?.map((one) => ({ ...one, when: { pipeline: id } })) ?? []);

// Its choices are kept in the address, under names that start with `key`.
function panel(described, key) {
  const exhibits = described.exhibits ?? ofCells(described);
  const [view, definition, chosen] = [el("div"), el("span.note"), {}];
  const depends = Object.keys(exhibits[0]?.when ?? {});
  function draw() {
    const shown = exhibits.filter(({ when }) =>
      depends.every((on) => `${when[on]}` === chosen[on]),
    );
    refill(view, figures(shown));
    fill(definition, !key && prose(measures[chosen.measure][1]));
  }
  const menus = depends.map((on) => {
    const [label, text] = MENUS[on];
    const options = [...new Set(exhibits.map(({ when }) => when[on]))].map((v) => [v, text(v)]);
    return chooser(label, key + on, options, (value) => ((chosen[on] = value), draw()));
  });
  if (menus.length === 0) draw();
  const controls = menus.length > 0 && el("div.controls", {}, menus, definition);
  return [
    described.title && el("h3.experiment", { id: `${key}title` }, described.title),
    note(described.description),
    exhibits.length > 0 && [controls, view],
  ];
}

// Says whether the section has anything to show.
function showPanels(id, panels = []) {
  const key = (at) => (id === "heat-map" ? "" : at ? `${id}-${at}-` : `${id}-`);
  const link = ({ title }, at) =>
    title && el("li", {}, el("a", { href: `#${key(at)}title` }, title));
  const links = panels.map(link).filter(Boolean);
  const contents = links.length > MOST_WITHOUT_CONTENTS && el("ul.contents", {}, links);
  const nodes = panels.map((one, at) => panel(one, key(at)));
  return refill(slot(id), contents, nodes).hasChildNodes();
}
