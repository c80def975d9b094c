// A cell's queries with what it answered, its hardest people and its confusions.

// A block of examples, if there are any.
const gallery = (title, about, shown) =>
  shown.length > 0 && block(title, about, el("div.gallery", {}, shown));

function card(run, rows, ...lines) {
  const faces = rows.map((row) => faceTile(run, row, "plain", rows.length > 1));
  const written = lines.filter(Boolean).map((line) => el("div", {}, line));
  return el("div.card", {}, el("div.row", {}, faces), written);
}

// A query with the person named, or with its nearest faces.
function answered({ run, view }, { query, found, predicted, score, first, matches }, who) {
  const label = who && el("strong", {}, `${who}: `);
  if (!found) {
    const verdict = predicted === run.faces[query][0] ? "✓ named" : "✗ taken for";
    return card(run, [query], label, verdict, el("strong", {}, run.people[predicted]));
  }
  const isRight = (row) => run.faces[row][0] === run.faces[query][0];
  const faces = found.map((row) => faceTile(run, row, isRight(row) ? "right" : "wrong"));
  const shown = found.filter(isRight).length;
  let reach = "the index returned no true match";
  if (first) reach = `first true match at rank ${formatCount(first)}`;
  if (shown) reach = `${shown} of ${counted(matches, "true match", "true matches")} here`;
  const facts = matches && `${view.query_score} ${formatScore(score)}; ${reach}`;
  const row = el("div.row", {}, faceTile(run, query, "query"), el("div.found", {}, faces));
  return el("div.strip", {}, el("p.facts", {}, label, facts), row);
}

function exampleBlocks({ examples, board }) {
  const { run, view } = board;
  const ranked = view.answers === "faces";
  const queries = (list) => list.map((example) => answered(board, example));
  const person = ({ face, score, queries }) =>
    card(run, [face], el("strong", {}, formatScore(score)), counted(queries, "query", "queries"));
  const pair = ({ faces, count }) =>
    card(run, faces, { 1: "once", 2: "twice" }[count] ?? `${formatCount(count)} times`);
  return [
    gallery(
      ranked ? "Worst queries" : "Surest mistakes",
      ranked &&
        "The query is on the left, then its nearest faces in order: ✓ the same person, ✗ someone else.",
      queries(examples.worst),
    ),
    gallery(ranked ? "Best queries" : "Surest right answers", "", queries(examples.best)),
    gallery(
      "Likeliest false alarms",
      "People who are not enrolled, yet lie closest to someone who is.",
      queries(examples.strangers),
    ),
    gallery(
      "Hardest people",
      `Those with the lowest ${view.query_score}, over their queries.`,
      examples.hardest.map(person),
    ),
    gallery(
      "Pairs most often confused",
      ranked
        ? "How often one was the first wrong face for the other, ahead of a true match."
        : "How often one was taken for the other.",
      examples.confused.map(pair),
    ),
  ];
}

function duelBlock({ duel, board }) {
  const rival = board.run.cells[duel.rival];
  const name = rival.best ? "The leader" : "The next best";
  const both = ([own, other]) =>
    el("div.duel.gallery", {}, answered(board, own, "This pipeline"), answered(board, other, name));
  const pairs = (title, list) => list.length > 0 && [el("h4", {}, title), list.map(both)];
  return block(
    `Against ${name.toLowerCase()}`,
    [
      `${name} is `,
      cellButton(rival, rival.pipeline),
      `. By ${board.view.query_score}, this pipeline wins ${counted(duel.won, "query", "queries")}, loses ${formatCount(duel.lost)} and draws ${formatCount(duel.drawn)}.`,
    ],
    pairs("Largest wins", duel.wins),
    pairs("Largest losses", duel.losses),
  );
}

function mistakeBlocks({ mistakes, recommended, board: { run } }) {
  const pair = ({ faces, distance }) => card(run, faces, `distance ${distance}`);
  function kind(title, { count, shown }, what) {
    const rest = recommended ? "; the section Errors lists the rest" : "";
    const worst = count > shown.length ? ` These are the worst${rest}.` : "";
    const about = `${counted(count, "pair")} ${what}.${worst}`;
    return block(title, about, el("div.gallery", {}, shown.map(pair)));
  }
  return [
    kind("False accepts", mistakes.accepts, "of two people passed as one"),
    kind("False rejects", mistakes.rejects, "of one person did not pass"),
  ];
}
