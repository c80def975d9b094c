// Rows of strings and numbers as CSV, Markdown or LaTeX. The first row is the header.

function toCsv(rows) {
  // A spreadsheet would run text that starts like a formula.
  const quoted = (text) => `"${text.replace(/^ *[=+\-@\t\r\n]/, "'$&").replaceAll('"', '""')}"`;
  const field = (value) => (typeof value === "string" ? quoted(value) : (value ?? ""));
  return rows.map((row) => `${row.map(field).join(",")}\r\n`).join("");
}

function toMarkdown([header, ...rows]) {
  const field = (text) => text.replace(/[\\`*_[\]<>|&~$]/g, "\\$&").replace(/\s+/g, " ");
  const line = (row) => `| ${row.map(field).join(" | ")} |\n`;
  return [header, header.map(() => "---"), ...rows].map(line).join("");
}

const LATEX = {
  "\\": "\\textbackslash{}",
  "~": "\\textasciitilde{}",
  "^": "\\textasciicircum{}",
  "|": "\\textbar{}",
  "<": "\\textless{}",
  ">": "\\textgreater{}",
  "[": "{[}",
  "]": "{]}",
  "*": "{*}",
  "'": "\\textquotesingle{}",
  "`": "\\textasciigrave{}",
  "·": "$\\cdot$",
  "×": "$\\times$",
  χ: "$\\chi$",
  "²": "$^2$",
  "∞": "$\\infty$",
  "−": "$-$",
  "–": "--",
  "…": "\\dots{}",
  ...Object.fromEntries([..."&%$#_{}"].map((sign) => [sign, `\\${sign}`])),
};

function toLatex([header, ...rows]) {
  const field = (text) =>
    [...text.replace(/\s+/g, " ")].map((sign) => LATEX[sign] ?? sign).join("");
  const line = (row) => `${row.map(field).join(" & ")} \\\\`;
  const numeric = (column) => rows.every((row) => /^([\d+−–<]|skipped|failed|$)/.test(row[column]));
  const alignment = header.map((_, column) => (numeric(column) ? "r" : "l")).join("");
  return [
    "% Needs \\usepackage{booktabs}",
    `\\begin{tabular}{${alignment}}`,
    "\\toprule",
    line(header),
    "\\midrule",
    ...rows.map(line),
    "\\bottomrule",
    "\\end{tabular}\n",
  ].join("\n");
}

function download(name, extension, text) {
  const stem = name
    .toLowerCase()
    .replace(/[^a-z0-9]+/g, "-")
    .replace(/^-|-$/g, "")
    .slice(0, 60);
  const href = URL.createObjectURL(new Blob([text]));
  el("a", { href, download: `${stem || "report"}.${extension}` }).click();
  URL.revokeObjectURL(href);
}

// `formats` maps a button's text to its file extension and the function that makes the file.
function saveButtons(name, formats) {
  const buttons = Object.entries(formats).map(([label, [extension, make]]) => {
    const click = async () => download(name, extension, await make());
    return el("button", { click, "aria-label": `Save ${name} as ${label}` }, label);
  });
  return el("div.save", {}, "Save as", buttons);
}

// `values` gives rows for programs, with numbers as numbers; `texts` gives rows for readers.
function tableFormats(values, texts) {
  return {
    CSV: ["csv", () => toCsv(values())],
    Markdown: ["md", () => toMarkdown(texts())],
    LaTeX: ["tex", () => toLatex(texts())],
  };
}
