// A `Table` of tables.py, which sorts, filters and shows a page of rows at first.

const FIRST_ROWS = 15;
const MOST_PRINTED_ROWS = 120;
const MOST_WITHOUT_FILTER = 30;

const track = (style, filled) => el(filled ? "div.track" : "div.track.behind", { style });

function scrolling(attributes, headers, body) {
  const table = el("table", attributes, el("thead", {}, el("tr", {}, headers)), body);
  return el("div.scroll", {}, table);
}

function entryText({ kind, texts, marks, intervals }, row) {
  if (kind === "text") return specNodes(texts[row]);
  if (kind === "file") return breakable(texts[row]);
  return [
    marks?.[row] && el("span.mark", {}, `${marks[row]} `),
    el(intervals ? "span.score" : "span", {}, texts[row]),
    intervals && el("span.interval", {}, intervals[row]),
  ];
}

function entry(column, row) {
  if (column.tracks) return track(...column.tracks[row]);
  const [cell, text] = [cellAt(column.cells?.[row]), column.texts && entryText(column, row)];
  const src = column.faces && namedBoard().run.pictures[column.faces[row]];
  return [
    src && el("img", { src, alt: "" }),
    cell ? cellButton(cell, text) : text,
    column.tags && [" ", column.tags[row].map(tag)],
    column.remarks?.[row] && el("span.remark", {}, prose(column.remarks[row])),
  ];
}

const textOf = ({ texts, cells }, row) => texts?.[row] ?? cellAt(cells?.[row])?.pipeline;
const sortValue = (column, row) => (column.values ? column.values[row] : textOf(column, row));

// The address keeps its length, its filter, and its order: a column's label, after a "-" for
// descending. Their keys end in `suffix`; the leaderboard has none, and a filter of its own.
function dataTable({ name, table }, { suffix = `-${name}`, rowClass } = {}) {
  const { title, columns } = table;
  const key = `sort${suffix}`;
  const rows = (columns[0].texts ?? columns[0].cells).map((_, row) => row);
  const body = el("tbody");
  const count = el("span.count", { "aria-live": "polite" });
  const more = el("button", { click: showMore }, "Show more");
  const sorts = (column) => column.texts || column.cells;
  let limit = Math.max(FIRST_ROWS, Number(address.get(`rows${suffix}`)) || 0);
  let keep = () => true;

  function showMore() {
    limit += Math.max(limit, MOST_PRINTED_ROWS);
    address.set({ [`rows${suffix}`]: limit }, { step: false });
    draw();
    body.closest(".scroll").scrollBy(0, innerHeight / 2);
  }

  function order() {
    const [, minus, label] = (address.get(key) ?? "").match(/^(-?)(.*)/);
    return { column: columns.find((c) => sorts(c) && c.label === label), sign: minus ? -1 : 1 };
  }

  function kept() {
    const { column, sign } = order();
    if (!column) return rows.filter(keep);
    return rows.filter(keep).sort((first, second) => {
      const [a, b] = [sortValue(column, first), sortValue(column, second)];
      if (a == null || b == null) return (a == null) - (b == null);
      return sign * (typeof a === "string" ? a.localeCompare(b, "en", { numeric: true }) : a - b);
    });
  }

  function sortBy(column) {
    const descending = order().column === column ? order().sign > 0 : column.descending;
    address.set({ [key]: (descending ? "-" : "") + column.label });
    draw();
  }

  const classOf = ({ kind, values }) => (values ? `number ${kind}` : kind);
  const headers = columns.map((column) => {
    const title = column.hint && withoutBackticks(column.hint);
    const header = el("th", { scope: "col", class: classOf(column), title });
    const click = () => sortBy(column);
    return fill(header, sorts(column) ? el("button", { click }, column.label) : column.label);
  });

  function line(row) {
    const box = (c) => el("td", { class: classOf(c), "data-label": c.label }, entry(c, row));
    return el("tr", { class: rowClass?.(row) }, columns.map(box));
  }

  function draw() {
    const all = kept();
    const { column: sorted, sign } = order();
    headers.forEach((header, at) => {
      header.ariaSort = columns[at] !== sorted ? null : sign > 0 ? "ascending" : "descending";
    });
    // A button that reveals a row or two would take more room than they do.
    const shown = all.length <= limit + 2 ? all : all.slice(0, limit);
    fill(body, shown.map(line));
    more.hidden = shown === all;
    more.toggleAttribute("data-prints", !more.hidden && all.length <= MOST_PRINTED_ROWS);
    const among = counted(more.hidden ? rows.length : all.length, "row");
    fill(count, shown.length < rows.length && `${formatCount(shown.length)} of ${among}`);
  }

  const filter = (test) => ((keep = test), draw());
  let words;
  function search(typed) {
    if (typed) words ??= rows.map((row) => searchable(columns.map((one) => textOf(one, row))));
    filter(typed ? matcher(typed, words) : () => true);
  }
  const isLong = suffix && rows.length > MOST_WITHOUT_FILTER;
  const box = isLong && searchBox("Find", `filter${suffix}`, "words in a row", search);
  if (!box) draw();
  const wide = columns.filter((column) => sorts(column) && column.kind !== "place").length > 3;
  const buttons = saveAs(tableButtons(table, name, kept));
  const node = el(
    wide ? "div.table.wide" : "div.table",
    {},
    box && el("div.controls", {}, box),
    scrolling({ "aria-label": title }, headers, body),
    el("div.footer", {}, el("div.paging", {}, count, more), buttons),
  );
  return { node, filter };
}
