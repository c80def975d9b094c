// Whether a cell is what a reader typed into the filter.

const OTHER_NAMES = [
  [/(χ|chi)[\s^-]*(2|squared?)/g, "chi2"],
  [/χ/g, "chi"],
  [/l[\s_-]?(∞|inf(inity)?\b)/g, "linf"],
  [/euclidean/g, "l2"],
  [/manhattan|cityblock/g, "l1"],
  [/chebyshev/g, "linf"],
];

// Letter case, accents, spacing and punctuation make no difference.
function simplified(text) {
  const bare = text.normalize("NFKD").toLowerCase().replace(/\p{M}/gu, "");
  return OTHER_NAMES.reduce((sofar, [other, name]) => sofar.replace(other, name), bare);
}
const wordsIn = (text) => (text.match(/[\p{L}\p{N}]+/gu) ?? []).join(" ");

function matcher(typed) {
  const terms = simplified(typed)
    .replace(/\s*=\s*/g, "=")
    .split(/[\s×*/+|]+/)
    .map(wordsIn)
    .filter((term, at) => term && !(at > 0 && ["x", "with", "and"].includes(term)));
  return (cell) => {
    const texts = [cell.pipeline, cell.representation_spec, cell.metric_spec, cell.tuned];
    cell.words ??= wordsIn(simplified([...texts, ...cell.tags.map(([words]) => words)].join(" ")));
    return terms.every((term) => cell.words.includes(term));
  };
}
