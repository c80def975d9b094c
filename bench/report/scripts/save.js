// The Save buttons. A table's files come ready from Python: the page only picks their rows.

function saveButton(title, label, file, make) {
  const click = async () => download(file, await make());
  return el("button", { click, "aria-label": `Save ${title} as ${label}` }, label);
}

// The text of a `Document` of export/text.py, with these rows in this order.
function* withRows(parts, rows) {
  for (const part of parts) {
    if (typeof part === "string") yield part;
    const lines = part.lines && (rows?.map((row) => part.lines[row]) ?? part.lines);
    for (let at = 0; lines && (at === 0 || at < lines.length); at += part.most ?? Infinity) {
      yield part.before + lines.slice(at, at + (part.most ?? Infinity)).join("") + part.after;
    }
  }
}

function tableButtons({ title, files }, name, rows = () => null) {
  return Object.entries({ csv: "CSV", md: "Markdown", tex: "LaTeX" }).map(([form, label]) => {
    const make = () => [...withRows(files[form], rows())];
    return saveButton(title, label, `${name}.${form}`, make);
  });
}

const saveAs = (...buttons) => el("div.save", {}, "Save as", buttons);
