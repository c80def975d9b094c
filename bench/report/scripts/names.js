// Pipelines' names and tags, and the few numbers that the page writes itself.

const formatScore = (value) => value?.toFixed(3) ?? "–";
const formatCount = (value) => value?.toLocaleString("en") ?? "–";
const counted = (count, one, many = `${one}s`) =>
  `${formatCount(count)} ${count === 1 ? one : many}`;
const shortened = (text, length) => (text.length > length ? `${text.slice(0, length - 1)}…` : text);
const rankedName = (cell) => `${cell.rank}. ${shortened(cell.pipeline, 110)}`;
const tag = ([text, look]) => el(`span.tag.${look}`, {}, text);

const SETTING = /(\w+=(?:'[^']*'|\w*\([^()]*\)|[^,()])*)/;

// The steps stand out from their settings, and lines break between them.
function specNodes(spec) {
  const argument = (text) =>
    el(text.length < 16 ? "span.argument.short" : "span.argument", {}, text);
  return spec.split(SETTING).map((text, index) => (index % 2 ? [el("wbr"), argument(text)] : text));
}

// [name, what it is]: the spec behind each of these parts that has a name, then each step.
function explained(cell, parts = ["representation", "metric"]) {
  const specs = parts.map((part) => [cell[part], cell[`${part}_spec`]]);
  const words = specs.flatMap(([, spec]) => spec.replace(RegExp(SETTING, "g"), "").split(/\W/));
  const steps = [...new Set(words)].filter((name) => Object.hasOwn(methods, name));
  return [
    ...specs.flatMap(([name, spec]) => (name === spec ? [] : [[name, `= \`${spec}\``]])),
    ...steps.map((name) => [name, methods[name]]),
  ];
}

const tooltip = (entries) => withoutBackticks(entries.map((one) => one.join(" ")).join("\n"));

// A long pipeline breaks at its "×" first, unless that would leave one short word on a line.
function pipelineNodes({ pipeline, representation, metric }) {
  const side = representation.length > 10 ? "span.side" : "span";
  const second = el(side, {}, el("span.times", {}, "× "), specNodes(metric));
  return [el(side, {}, specNodes(representation)), pipeline !== representation && [" ", second]];
}

function cellButton(cell, content = pipelineNodes(cell)) {
  const [click, title] = [() => openCell(cell), tooltip(explained(cell))];
  return el("button.link", { click, title, "aria-haspopup": "dialog" }, content);
}
