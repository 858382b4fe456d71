// audit/report/events.js: say what an event was, and list events.
/* global SERIES, isDenial, podOf, byId, make, figure, counted, when, literal, badge, joined,
   paged */
/* exported commandLine, verdictOf, subjectOf, causeOf, drawEvents */

const EVENTS_A_PAGE = 50;

/** As a shell would take it, so that the ends of the arguments show. */
function commandLine(argv) {
  return argv.map((word) => {
    if (/^[^\s'"\\;&|<>$`()*?]+$/.test(word))
      return word;
    return word.includes("'") ? `"${word.replace(/["\\$`]/g, "\\$&")}"` : `'${word}'`;
  }).join(" ");
}

function verdictOf(event) {
  return event.series !== "other" && badge(event.series, SERIES.get(event.series).toLowerCase());
}

function subjectOf(event, count = event.count) {
  if (event.kind === "loss")
    return counted(count, `${event.verdict || ""} event`.trim());
  return [
    event.target ? literal(event.target) : event.argv && literal(commandLine(event.argv)),
    event.to && [" → ", literal(event.to)],
    event.name && [" (", literal(event.name), ")"],
    event.status !== undefined && `status ${event.status}`,
    count > 1 && [" ", make("b", `×${figure(count)}`)],
  ];
}

function causeOf(event) {
  return [
    event.target && event.argv && ["as ", literal(commandLine(event.argv))],
    event.host_policy &&
      [isDenial(event) && "because of the ", "host policy ", literal(event.host_policy)],
    event.rule && ["rule ", literal(event.rule)],
    event.reason,
  ];
}

function drawRow(event) {
  const facts = joined([
    ...causeOf(event),
    event.exe && event.exe !== event.target && ["by ", literal(event.exe)],
    event.pid && `pid ${event.pid}`,
    event.container && ["container ", literal(event.container.name || event.container.id)],
    event.pod && ["pod ", literal(podOf(event))],
    event.bundle_version && `bundle version ${event.bundle_version}`,
    event.weaker && `weaker: ${event.weaker.join(", ")}`,
    ...(event.warnings || []).map(literal),
    event.inferred && "inferred",
    event.detail && literal(event.detail),
    `record ${event.seq}`,
  ]);

  return make("tr",
    make("td", when(event.ms, true)),
    make("td", make("code", event.sandbox_name || event.sandbox)),
    make("td", verdictOf(event)),
    make("td", event.op || event.kind, event.op && event.op !== event.kind &&
      event.kind !== "lifecycle" && make("small.quiet", ` ${event.kind}`)),
    make("td", subjectOf(event), make("p.facts", facts)));
}

function drawEvents(events) {
  const rows = make("tbody");
  const titles = ["Time", "Sandbox", "Verdict", "Action", "Target"];
  const ordered = byId("newest-first").checked ? [...events].reverse() : events;

  byId("events").replaceChildren(events.length === 0
    ? make("p.quiet", "No events match.")
    : make("div",
      make("table", make("thead", make("tr", titles.map((title) => make("th", title)))), rows),
      paged(ordered, EVENTS_A_PAGE, (event) => rows.appendChild(drawRow(event)))));
}
