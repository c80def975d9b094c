// Charts: one look, drawn when they come into view, saved as SVG.

// The library is large, so it is run only when a chart needs it.
function plotly() {
  if (!window.Plotly) document.body.append(el("script", {}, document.scripts.plotly.text));
  return window.Plotly;
}

// Plotly reads tags in every label.
const plain = (text) =>
  String(text).replaceAll("&", "&amp;").replaceAll("<", "&lt;").replaceAll(">", "&gt;");

const wrapped = (text, width) =>
  text
    .match(new RegExp(`.{1,${width}}(?=\\s|$)|.{1,${width}}`, "g"))
    ?.map(plain)
    .join("<br>") ?? "";

const hoverText = (...lines) =>
  lines
    .filter(Boolean)
    .map((line) => wrapped(line, 44))
    .join("<br>");

function axis(title, more = {}) {
  return {
    title: { text: plain(title), standoff: 8 },
    automargin: true,
    fixedrange: true,
    zeroline: false,
    // Otherwise the label at an end is dropped, and an axis may be left with none.
    ticklabeloverflow: "allow",
    gridcolor: "#e8ebf0",
    linecolor: "#c5ccd6",
    ...more,
  };
}

// An axis whose positions 0, 1, 2... carry these labels.
function labelledAxis(title, labels, more = {}) {
  const step = Math.ceil(labels.length / (more.nticks ?? labels.length));
  const tickvals = labels.map((_, index) => index).filter((index) => index % step === 0);
  const ticktext = tickvals.map((index) => wrapped(String(labels[index]), 40));
  return axis(title, { tickvals, ticktext, showgrid: false, ...more });
}

function fullLayout(layout) {
  return {
    font: { family: "Helvetica, Arial, sans-serif", size: 12, color: "#39434f" },
    margin: { l: 10, r: 20, t: 18, b: 10 },
    hovermode: "closest",
    hoverlabel: { bgcolor: "#fff", bordercolor: GREY, font: { color: "#1c2430" }, align: "left" },
    showlegend: false,
    dragmode: false,
    ...layout,
  };
}

async function toSvg(shape, width = 760, height = 440) {
  const { traces, layout } = plotted(shape);
  const named = traces.filter((trace) => trace.name);
  const data = traces.map(({ cells, ...trace }) => ({
    ...trace,
    name: wrapped(trace.name ?? "", 90),
    showlegend: Boolean(trace.name),
  }));
  const legend = { x: 0, y: 0, yref: "container", yanchor: "bottom" };
  const lines = data.reduce((sum, { name }) => sum + (name ? name.split("<br>").length : 0), 0);
  const text = wrapped(shape.title, Math.floor(width / 8));
  const top = 20 * text.split("<br>").length + 14;
  const heading = { text, x: 0.01, y: 1, yanchor: "top", pad: { t: 20 }, font: { size: 14 } };
  const margin = { l: 10, r: 20, t: top + 6, b: 10 };
  const framed = { ...layout, title: heading, margin, showlegend: named.length > 0, legend };
  const image = { data, layout: fullLayout(framed) };
  const size = { width, height: height + top + 20 * lines };
  return plotly().toImage(image, { format: "svg", imageDataOnly: true, ...size });
}

const svgButton = (name, shape, ...size) =>
  saveButton(shape.title, "SVG", `${name}.svg`, async () => [await toSvg(shape, ...size)]);

function swatch({ mode, line, marker }) {
  if (mode?.includes("lines")) {
    const style = { solid: "solid", dash: "dashed", dot: "dotted" }[line.dash];
    return el("span.swatch", { style: `border-top: 3px ${style} ${line.color}` });
  }
  const sign = marker.symbol === "circle-open" ? "○" : "●■◆▲▼"[SYMBOLS.indexOf(marker.symbol)];
  return el("span", { style: `color: ${marker.color}`, "aria-hidden": "true" }, sign ?? "■");
}

const undrawn = new Map();
const sighting = new IntersectionObserver(
  (entries) => entries.forEach((entry) => entry.isIntersecting && undrawn.get(entry.target)?.()),
  { rootMargin: "400px" },
);

// The legend is HTML, so that long specs wrap. A trace's `cells` are what its points open.
function chartFigure(name, shape, { legend = true } = {}) {
  const { traces, layout } = plotted(shape);
  const kind = shape.ramp === "counts" ? "div.plot.tall" : "div.plot";
  const plot = el(kind, { role: "img", "aria-label": shape.title });
  undrawn.set(plot, async () => {
    undrawn.delete(plot);
    sighting.unobserve(plot);
    if (!plot.isConnected) return;
    const data = traces.map(({ cells, name, ...trace }) => ({ hoverinfo: "text", ...trace }));
    const options = { displayModeBar: false, responsive: true };
    await plotly().newPlot(plot, data, fullLayout(layout), options);
    plot.on("plotly_click", ({ points: [{ curveNumber, pointNumber }] }) => {
      const cell = cellAt(traces[curveNumber].cells?.[pointNumber]);
      if (cell) openCell(cell);
    });
  });
  sighting.observe(plot);
  const key = (trace) => el("li", {}, swatch(trace), el("span", {}, specNodes(trace.name)));
  return el(
    "figure",
    {},
    el("figcaption", {}, el("span", {}, shape.title), saveAs(svgButton(name, shape))),
    plot,
    legend && el("ul.legend", {}, traces.filter((trace) => trace.name).map(key)),
  );
}

// Replaces a node's content, releasing the charts that it held.
function refill(node, ...children) {
  node.querySelectorAll(".js-plotly-plot").forEach((plot) => Plotly.purge(plot));
  return fill(node, children);
}

// Plotly does not redraw for the paper's width; with a viewBox its drawings scale instead.
const drawings = () => document.querySelectorAll("svg.main-svg");
addEventListener("beforeprint", () => {
  undrawn.forEach((draw) => draw());
  for (const svg of drawings()) {
    svg.setAttribute("viewBox", `0 0 ${svg.getAttribute("width")} ${svg.getAttribute("height")}`);
  }
});
addEventListener("afterprint", () => drawings().forEach((svg) => svg.removeAttribute("viewBox")));
