// audit/report/main.js: read the filters, and draw what they let through.
/* global SERIES, report, isWhole, totalsOf, selectEvents, byId, figure, counted, drawSummary,
   drawTimeline, drawRankings, drawEvents, findSandboxes, drawTree */

const form = byId("filters");
const fields = form.elements;
const allSandboxes = findSandboxes(report.events);

/** @returns {Choice} */
function readChoice() {
  return {
    text: fields.text.value,
    sandbox: fields.sandbox.value,
    kind: fields.kind.value,
    verdict: fields.verdict.value,
    from: fields.from.valueAsNumber,
    to: fields.to.valueAsNumber,
  };
}

function describeMatches(events) {
  const totals = totalsOf(events);
  const parts = [...SERIES.values()].map((label, index) =>
    totals[index] > 0 && `${figure(totals[index])} ${label.toLowerCase()}`).filter(Boolean);

  return `${figure(events.length)} of ${isWhole ? "" : "the listed "}` +
    counted(report.events.length, "record") + (parts.length > 0 ? `: ${parts.join(", ")}.` : ".") +
    (isWhole ? "" : ` Another ${figure(report.records - report.events.length)} are left out.`);
}

function narrowTime(from, to) {
  fields.from.valueAsNumber = from;
  fields.to.valueAsNumber = to;
  drawAll();
}

function searchText(text) {
  fields.text.value = text;
  drawAll();
  fields.text.focus();
}

function currentView() {
  const choice = readChoice();
  const isFiltered = Object.values(choice).some((value) => value || value === 0);
  const events = selectEvents(choice);

  return { events, isFiltered, charted: isWhole || isFiltered ? events : null };
}

function drawAll() {
  const { events, isFiltered, charted } = currentView();

  byId("matches").textContent = describeMatches(events);
  byId("clear").hidden = !isFiltered;
  drawTimeline(charted, narrowTime);
  drawRankings(charted, searchText);
  drawTree(allSandboxes, events);
  drawEvents(events);
}

/** @param {string[][]} options pairs of a value and its label */
function offer(select, options) {
  for (const [value, label] of [["", "All"], ...options])
    select.add(new Option(label, value));
}

function valuesOf(key) {
  return [...new Set(report.events.map((event) => event[key]))].filter(Boolean).sort()
    .map((value) => [value, value.replace("_", " ")]);
}

function listen() {
  let width = window.innerWidth;

  form.addEventListener("input", drawAll);
  form.addEventListener("submit", (submission) => submission.preventDefault());
  byId("clear").addEventListener("click", () => {
    form.reset();
    searchText("");
  });
  byId("denied-only").addEventListener("input", () => drawTree(allSandboxes, currentView().events));
  byId("newest-first").addEventListener("input", () => drawEvents(currentView().events));
  window.addEventListener("resize", () => {
    if (width !== window.innerWidth)
      drawTimeline(currentView().charted, narrowTime);
    width = window.innerWidth;
  });
  document.addEventListener("keydown", (press) => {
    if (press.key === "/" && !form.contains(press.target)) {
      press.preventDefault();
      fields.text.focus();
    }
  });
}

drawSummary();
if (report.records === 0) {
  byId("empty").textContent = report.filters
    ? "No events match this report's filters." : "There are no events in the log yet.";
  byId("empty").hidden = false;
  document.querySelectorAll(".needs-events").forEach((element) => element.remove());
} else {
  offer(fields.sandbox, allSandboxes.map(({ id, events }) =>
    [id, events[0].sandbox_name ? `${events[0].sandbox_name} (${id})` : id]));
  offer(fields.kind, valuesOf("kind"));
  offer(fields.verdict, valuesOf("verdict"));
  listen();
  drawAll();
}
