// audit/report/timeline.js: events over time, in a lane for each series.
// Each lane has its own scale, so that one denial shows beside a thousand allowed events.
/* global SERIES, report, byId, make, figure, when */
/* exported drawTimeline */

const COLUMN_PX = 16;
const LANES_PX = 90;
const MIN_BAR_PERCENT = 9;
const PRECISE_BELOW_MS = 120000;

/** @typedef {{from: number, to: number, counts: number[]}} Column */

/** @returns {Column[]} of the events or, without them, of the whole report */
function columnsOf(events, most) {
  const keys = [...SERIES.keys()];
  const unit = events ? 1 : report.binMs;
  const first = events ? events[0].ms : report.firstMs - report.firstMs % unit;
  const span = (events ? events[events.length - 1].ms : report.lastMs) - first + 1;
  const step = Math.ceil(span / most / unit) * unit;
  const columns = Array.from({ length: Math.ceil(span / step) }, (_, index) => (
    { from: first + index * step, to: first + (index + 1) * step - 1, counts: keys.map(() => 0) }));
  const add = (ms, series, count) => {
    columns[Math.floor((ms - first) / step)].counts[series] += count;
  };

  if (events)
    events.forEach((event) => add(event.ms, keys.indexOf(event.series), event.count));
  else
    report.bins.forEach((bin, at) => bin.forEach((count, i) => add(first + at * unit, i, count)));
  return columns;
}

function drawColumn(column, lanes, isPrecise, narrow) {
  const busy = lanes.filter(({ index }) => column.counts[index] > 0);
  const button = make("button.column", lanes.map(({ key, index, peak }) => {
    const bar = make("i");
    const count = column.counts[index];

    bar.style.height = `${count && Math.max(MIN_BAR_PERCENT, 100 * count / peak)}%`;
    return make(`span.${key}`, bar);
  }));
  const reading = `${when(column.from, isPrecise)}: ` +
    busy.map(({ label, index }) => `${figure(column.counts[index])} ${label.toLowerCase()}`)
      .join(", ");

  button.disabled = busy.length === 0;
  button.tabIndex = -1;
  button.setAttribute("aria-label", reading);
  for (const type of button.disabled ? [] : ["focus", "pointerenter"])
    button.addEventListener(type, () => byId("reading").replaceChildren(reading));
  button.addEventListener("click", () => {
    narrow(column.from, column.to);
    (byId("timeline").querySelector(".column:enabled") || byId("clear")).focus();
  });
  return button;
}

/** The chart is one stop for Tab, and the arrow keys move within it. */
function rove(chart) {
  const stops = [...chart.querySelectorAll(":enabled")];

  stops[0].tabIndex = 0;
  chart.addEventListener("keydown", (press) => {
    const at = stops.indexOf(press.target);
    const to = { ArrowLeft: at - 1, ArrowRight: at + 1, Home: 0, End: stops.length - 1 }[press.key];

    if (!stops[to])
      return;
    press.preventDefault();
    stops.forEach((stop, index) => { stop.tabIndex = index === to ? 0 : -1; });
    stops[to].focus();
  });
}

/**
 * @param {?AuditEvent[]} events null for the whole report
 * @param {function(number, number)} narrow sets the time filter
 */
function drawTimeline(events, narrow) {
  const place = byId("timeline");

  byId("reading").textContent = "";
  if (events && events.length === 0) {
    place.replaceChildren(make("p.quiet", "No events match."));
    return;
  }

  const most = Math.max(1, Math.floor((place.clientWidth - LANES_PX) / COLUMN_PX));
  const columns = columnsOf(events, most);
  const [from, to] = [columns[0].from, columns[columns.length - 1].to];
  const isPrecise = to - from < PRECISE_BELOW_MS;
  const lanes = [...SERIES].map(([key, label], index) => (
    { key, label, index, peak: Math.max(...columns.map(({ counts }) => counts[index])) }
  )).filter(({ peak }) => peak > 0);
  const chart = make("div.columns",
    columns.map((column) => drawColumn(column, lanes, isPrecise, narrow)));

  chart.setAttribute("role", "toolbar");
  chart.setAttribute("aria-label", "Events over time");
  rove(chart);
  byId("reading").textContent = "Choose a bar to narrow the time to it.";
  place.replaceChildren(
    make("ul.lanes", lanes.map(({ key, label, peak }) =>
      make(`li.${key}`, label, make("small", `peak ${figure(peak)}`)))),
    chart,
    make("p.axis", make("span", when(from, isPrecise)), make("span", when(to, isPrecise))));
}
