// audit/report/summary.js: what the whole report comes to. The page's filters do not change it.
/* global SERIES, report, isWhole, sum, byId, make, figure, counted, when, joined */
/* exported drawSummary */

const LOSS_CAUSES = new Map([
  ["kernel-buffer", "came faster than they could be recorded"],
  ["log-write", "could not be written to the log"],
  ["torn-line", "cut off by a crash"],
]);

const sandboxes = (number) => counted(number, "sandbox", "sandboxes");

function finding(id, tone, title, ...sentences) {
  const card = make(`div.card.${tone}`, make("h2", title),
    sentences.filter(Boolean).map((sentence) => make("p", sentence)));

  card.id = id;
  return card;
}

function describeLoss({ label, text, count }) {
  const cause = LOSS_CAUSES.get(text);

  return [counted(count, `${label} event`.trim()), cause && ` ${cause}`, ` (${text}).`];
}

function lossFinding() {
  const lost = sum(report.losses.entries);
  const doubts = [
    report.damaged && `${counted(report.damaged, "line")} of the log could not be read.`,
    report.missed && `${counted(report.missed, "line")} had been removed from within the log.`,
    report.unownedLoss && `The log lost ${counted(report.unownedLoss, "event")} of unknown owner.`,
  ].filter(Boolean);
  const dropped = report.hasDroppedOldest &&
    "The log's oldest records have been removed, so it does not reach back to its beginning.";

  if (lost > 0) {
    return finding("lost", "bad", `${counted(lost, "event was", "events were")} lost`,
      ...report.losses.entries.map(describeLoss), ...doubts, dropped,
      report.filters && "Some of them may have matched this report's filters.",
      "A loss never changes what is allowed or denied.");
  }
  if (doubts.length > 0)
    return finding("lost", "warning", "Events may be missing", ...doubts, dropped);
  return finding("lost", "good", dropped ? "Nothing was lost from the log that remains"
    : "Nothing was lost", "The log records no loss, and has no damaged line.", dropped);
}

function weakerFinding() {
  const { weakerSandboxes, unknownSandboxes, weaker } = report;
  const unnamed = weakerSandboxes - sum(weaker.entries);
  const limits = report.limits.entries.length > 0 && [
    "The engine's standing limits applied: ",
    joined(report.limits.entries.map(({ text }) => make("code", text))),
  ];
  const unknown = unknownSandboxes > 0 &&
    `For ${sandboxes(unknownSandboxes)} the start event, which would say, is not in the log.`;

  if (weakerSandboxes > 0) {
    return finding("weaker", "bad", `${sandboxes(weakerSandboxes)} ran weaker than written`,
      ...weaker.entries.map(({ label, text, count }) =>
        [make("b", label), count > 1 && ` (${figure(count)} runs)`, ": ", make("code", text)]),
      unnamed > 0 && `And ${figure(unnamed)} more.`, unknown, limits);
  }
  if (unknown)
    return finding("weaker", "warning", "Not known whether any ran weaker", unknown, limits);
  return limits
    ? finding("weaker", "note", "Nothing was weaker, beyond the engine's limits", limits)
    : finding("weaker", "good", "Nothing was weaker than written",
      "No sandbox started with a shortfall.");
}

function leftOutFinding() {
  return finding("left-out", "warning",
    `This page lists ${figure(report.events.length)} of ${counted(report.records, "record")}`,
    "The totals and the unfiltered timeline count all of them. The processes, the events and the " +
    "filters have only the newest of each sort in each sandbox.",
    ["For the rest, make a narrower report with ", make("code", "--since"), ", ",
      make("code", "--until"), ", ", make("code", "--sandbox"), ", ", make("code", "--kind"),
      " or ", make("code", "--verdict"), "."]);
}

function drawTotals() {
  const tile = (tone, label, number) =>
    make(`div.card.${number > 0 ? tone : "other"}`, make("dt", label), make("dd", figure(number)));
  const totals = new Map([...SERIES.keys()].map((key, index) => [key, report.totals[index]]));

  totals.set("lost", sum(report.losses.entries));
  totals.delete("other");
  if (totals.get("would_deny") === 0)
    totals.delete("would_deny");
  byId("totals").append(...[...totals].map(([key, total]) => tile(key, SERIES.get(key), total)),
    tile("other", "Sandboxes", report.sandboxes), tile("other", "Log records", report.records));
}

function drawSummary() {
  document.title += `: ${report.host}`;
  byId("scope").append(make("span", joined([
    make("b", report.host),
    report.uid === 0 ? "all users" : `only the sandboxes of uid ${report.uid}`,
    report.records > 0 && `${when(report.firstMs)} to ${when(report.lastMs)} UTC`,
    report.filters && ["only ", make("code", report.filters)],
    `made ${when(report.madeMs)}`,
  ])));
  byId("findings").append(lossFinding(), weakerFinding(), ...(isWhole ? [] : [leftOutFinding()]));
  drawTotals();
}
