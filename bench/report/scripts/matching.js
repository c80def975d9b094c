// Whether a row is what a reader typed into the filter.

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

// `rows` hold simplified words. A term that is a whole word in any of them is sought as one, so
// l2 does not find l2norm; any other may be a word's part, as it is while it is being typed.
function matcher(typed, rows) {
  const terms = simplified(typed)
    .replace(/\s*=\s*/g, "=")
    .split(/[\s×*/+|]+/)
    .map(wordsIn)
    .filter((term, at) => term && !(at > 0 && ["x", "with", "and"].includes(term)))
    .map((term) => (rows.some((words) => words.includes(` ${term} `)) ? ` ${term} ` : term));
  return (row) => terms.every((term) => rows[row].includes(term));
}

const searchable = (texts) => ` ${wordsIn(simplified(texts.join(" ")))} `;
