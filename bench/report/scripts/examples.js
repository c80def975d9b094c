// A cell's queries with what it answered, its hardest people and its confusions.

function strip({ run, view }, example, who) {
  const { query, found, predicted, score, first, matches } = example;
  const right = predicted === run.faces[query][0];
  const verdict = (isRight) => (isRight ? "right" : "wrong");
  const answer = found
    ? found.map((row) => faceTile(run, row, verdict(samePerson(run, row, query))))
    : el(
        `p.answer.${verdict(right)}`,
        {},
        right ? "✓ named " : "✗ taken for ",
        el("strong", {}, run.people[predicted]),
      );
  const shown = found?.filter((row) => samePerson(run, row, query)).length;
  const reach = () =>
    shown > 0
      ? `${shown} of ${counted(matches, "true match", "true matches")} here`
      : first
        ? `first true match at rank ${formatCount(first)}`
        : "the index returned no true match";
  const facts = matches && `${view.query_score} ${formatScore(score)}; ${reach()}`;
  return el(
    found ? "div.strip" : "div.strip.short",
    {},
    (who || facts) && el("p.facts", {}, who && el("strong", {}, `${who}: `), facts),
    el("div.row", {}, faceTile(run, query, "query"), el("div.found", {}, answer)),
  );
}

function queryBlocks({ examples, board }) {
  const ranked = board.view.answers === "faces";
  function strips(title, about, list) {
    const shown = list.map((example) => strip(board, example));
    return list.length > 0 && block(title, about, el("div.strips", {}, shown));
  }
  return [
    strips(
      ranked ? "Worst queries" : "Surest mistakes",
      ranked &&
        "The query is on the left, then its nearest faces in order: ✓ the same person, ✗ someone else.",
      examples.worst,
    ),
    strips(ranked ? "Best queries" : "Surest right answers", "", examples.best),
    strips(
      "Likeliest false alarms",
      "People who are not enrolled, yet lie closest to someone who is.",
      examples.strangers,
    ),
  ];
}

function duelBlock({ duel, board }) {
  const rival = board.run.cells[duel.rival];
  const name = rival.best ? "The leader" : "The next best";
  const pairs = (title, list) =>
    list.length > 0 && [
      el("h4", {}, title),
      list.map(([own, other]) =>
        el("div.duel.strips", {}, strip(board, own, "This pipeline"), strip(board, other, name)),
      ),
    ];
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

function faceCard(run, rows, ...lines) {
  const faces = rows.map((row) => faceTile(run, row));
  const written = lines.map((line) => el("div", {}, line));
  return el("li", {}, el("div.row", {}, faces), written);
}

function mistakeBlocks({ mistakes, board: { run } }) {
  const card = ({ faces, distance }) => faceCard(run, faces, `distance ${distance}`);
  const kind = (title, { count, shown }, what) =>
    block(
      title,
      `${counted(count, "pair")} ${what}.${count > shown.length ? " These are the worst." : ""}`,
      el("ul.people.pairs", {}, shown.map(card)),
    );
  return [
    kind("False accepts", mistakes.accepts, "of two people passed as one"),
    kind("False rejects", mistakes.rejects, "of one person did not pass"),
  ];
}

function peopleBlocks({ examples, board: { run, view } }) {
  const hardest = examples.hardest.map(({ face, score, queries }) =>
    faceCard(
      run,
      [face],
      el("strong", {}, formatScore(score)),
      counted(queries, "query", "queries"),
    ),
  );
  const confused = examples.confused.map(({ faces, count }) =>
    faceCard(run, faces, { 1: "once", 2: "twice" }[count] ?? `${formatCount(count)} times`),
  );
  return [
    hardest.length > 0 &&
      block(
        "Hardest people",
        `Those with the lowest ${view.query_score}, over their queries.`,
        el("ul.people", {}, hardest),
      ),
    confused.length > 0 &&
      block(
        "Pairs most often confused",
        view.answers === "person"
          ? "How often one was taken for the other."
          : "How often one was the first wrong face for the other, ahead of a true match.",
        el("ul.people.pairs", {}, confused),
      ),
  ];
}
