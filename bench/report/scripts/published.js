// A paper's figures beside the measured ones.

// More judged figures than one page of the table holds get a scatter plot too.
const PUBLISHED_ROWS = 16;

const formatFigure = (value) => (value == null ? MISSING : value.toFixed(4));
const formatDifference = (value) => (value > 0 ? "+" : "") + formatFigure(value).replace("-", "−");
const OUTCOMES = {
  reproduced: ["✓", "tied", { color: COLOURS[0], symbol: "circle", size: 7 }],
  "not reproduced": ["✗", "failed", { color: COLOURS[1], symbol: "diamond", size: 9 }],
};
const MEANINGS = {
  reproduced: "The measured figure lies within the allowed difference of the published one.",
  "not reproduced": "It lies further off. These come first in the table.",
  "not comparable": "Published for other data or another method, so shown but not judged.",
  "not measured": "The pipeline did not run here; the table says why.",
};
const outcomeLook = (outcome) =>
  OUTCOMES[outcome] ?? ["", "plain", { color: GREY, symbol: "circle-open", size: 8 }];

const judgedRows = (run) => run.published.filter(({ outcome }) => Object.hasOwn(OUTCOMES, outcome));
const measureLabel = (row) => measures[row.measure]?.label ?? row.measure;

function publishedFigure(run) {
  const measured = run.published.filter((row) => row.measured != null);
  const values = measured.flatMap((row) => [row.published, row.measured]);
  const ends = [Math.min(...values) - 0.02, Math.max(...values) + 0.02];
  const traces = [...new Set(measured.map((row) => row.outcome))].map((outcome) => {
    const rows = measured.filter((row) => row.outcome === outcome);
    return {
      name: `${outcome} (${rows.length})`,
      cells: rows.map((row) => run.cells[row.cell]),
      x: rows.map((row) => row.published),
      y: rows.map((row) => row.measured),
      hovertext: rows.map((row) =>
        hoverText(
          `${row.source}: ${row.label}`,
          `${measureLabel(row)}: published ${row.published}, measured ${row.measured}`,
        ),
      ),
      mode: "markers",
      marker: outcomeLook(outcome)[2],
    };
  });
  const diagonal = {
    x: ends,
    y: ends,
    mode: "lines",
    line: { color: "#c5ccd6", width: 1 },
    hoverinfo: "skip",
  };
  const layout = {
    xaxis: axis("Published", { range: ends }),
    yaxis: axis("Measured", { range: ends }),
  };
  return (
    measured.length > 0 &&
    figure("On the line, they agree", { traces: [diagonal, ...traces], layout })
  );
}

function publishedTable(run) {
  const peak = (row) => (row.picked_on_test ? "best on test" : "");
  const columns = [
    {
      label: "Figure",
      class: "pipeline",
      value: (row) => `${row.source}: ${row.label}`,
      show: (row) => [
        row.cell == null ? row.label : cellButton(run.cells[row.cell], row.label),
        el("span.remark", {}, [row.source, row.remark].filter(Boolean).join(". ")),
      ],
      fields: ({ source, label, remark }) => ({ source, label, remark }),
    },
    drawnColumn("| published\u2003● ours", run.published, (row) => ({
      score: [row.measured, ...row.interval],
      filled: true,
      tick: row.published,
    })),
    { label: "Measure", class: "word", value: measureLabel },
    numberColumn("Published", (row) => row.published, formatFigure),
    {
      ...numberColumn("Measured", (row) => row.measured, formatFigure),
      text: (row) =>
        [formatFigure(row.measured), formatInterval([row.measured, ...row.interval]), peak(row)]
          .filter(Boolean)
          .join(", "),
      show: (row) => [
        formatFigure(row.measured),
        [formatInterval([row.measured, ...row.interval]), peak(row)].map((text) =>
          el("span.interval", {}, text),
        ),
      ],
      fields: (row) => ({
        measured: row.measured,
        low: row.interval[0],
        high: row.interval[1],
        peak: peak(row),
      }),
    },
    numberColumn("Difference", (row) => row.difference, formatDifference),
    numberColumn("Allowed", (row) => row.tolerance, formatFigure, {
      title: "The largest difference that counts as reproduced",
    }),
    {
      label: "Outcome",
      class: "outcome",
      value: (row) => row.outcome,
      show: ({ outcome }) => tag(`${outcomeLook(outcome)[0]} ${outcome}`, outcomeLook(outcome)[1]),
    },
  ];
  // What did not reproduce must not hide behind "Show more".
  const order = (row) =>
    ["not reproduced", "not comparable", "reproduced", "not measured"].indexOf(row.outcome);
  const rows = [...run.published].sort((a, b) => order(a) - order(b));
  const comparable = rows.some(({ outcome }) => outcome !== "not comparable");
  const shown = columns.filter(
    ({ label }) => comparable || !["Allowed", "Outcome"].includes(label),
  );
  return dataTable("published against measured", shown, rows, { pageSize: PUBLISHED_ROWS }).node;
}

function publishedSummary(run) {
  const judged = judgedRows(run);
  const reproduced = judged.filter(({ outcome }) => outcome === "reproduced").length;
  return (
    judged.length > 0 &&
    `Published figures reproduced: ${reproduced} of the ${judged.length} checked.`
  );
}

function showPublished(run) {
  if (run.published.length === 0) return false;
  const count = (outcome) => run.published.filter((row) => row.outcome === outcome).length;
  const tally = Object.keys(MEANINGS)
    .filter(count)
    .map((outcome) =>
      el(
        "li",
        {},
        el("strong", {}, `${count(outcome)} ${outcome}`),
        el("p.note", {}, MEANINGS[outcome]),
      ),
    );
  refill(
    slot("published"),
    el(
      "div.figures",
      {},
      el("ul.tally", {}, tally),
      judgedRows(run).length > PUBLISHED_ROWS && publishedFigure(run),
    ),
    publishedTable(run),
  );
  return true;
}
