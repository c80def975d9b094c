// Specs set so that the steps stand out from their settings, and lines break between them.

const SETTING = /(\w+=(?:'[^']*'|\w*\([^()]*\)|[^,()])*)/;

function specNodes(spec) {
  const pieces = spec.split(SETTING);
  return pieces.map((text, index) =>
    index % 2 ? [el("wbr"), el("span.argument", {}, text)] : text,
  );
}

// A long pipeline breaks at its "×" before it breaks anywhere else.
const pipelineNodes = (cell) => [
  el("span.side", {}, specNodes(cell.representation)),
  " ",
  el("span.side", {}, el("span.times", {}, "× "), specNodes(cell.metric)),
];
