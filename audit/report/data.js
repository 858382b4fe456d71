// audit/report/data.js: what report_page.c wrote. The page's scripts are joined into one module.
/* exported SERIES, report, isWhole, isDenial, podOf, sum, totalsOf, selectEvents */

/**
 * @typedef {object} AuditEvent The fields of docs/events.md, and:
 * @property {number} ms its time
 * @property {string} series a key of SERIES
 *
 * @typedef {{isExact: boolean, entries: {label: string, text: string, count: number}[]}} Tally
 *
 * @typedef {object} Report Its numbers cover every matching record, and `events` may not.
 * @property {AuditEvent[]} events
 * @property {number} records
 * @property {number[]} totals in the order of SERIES
 * @property {number[][]} bins the same for each `binMs`, from the one that holds `firstMs`
 * @property {Tally} denied and likewise allowed, rules, losses, weaker and limits
 *
 * @typedef {object} Choice What the filters say. An empty text is no filter.
 * @property {string} text and likewise sandbox, kind and verdict
 * @property {number} from and likewise to; NaN is no limit
 */

/** In the order of enum timeline_series. */
const SERIES = new Map([
  ["denied", "Denied"],
  ["would_deny", "Would deny"],
  ["allowed", "Allowed"],
  ["lost", "Lost"],
  ["other", "Other"],
]);

/** @type {Report} */
const report = JSON.parse(document.getElementById("data").textContent);

for (const event of report.events) {
  event.ms = Date.parse(event.time);
  event.count = event.count || 1;
  event.series = event.kind === "loss" ? "lost" : event.verdict || "other";
}
report.events.sort((a, b) => (a.time > b.time) - (a.time < b.time) || a.seq - b.seq);

const isWhole = report.events.length === report.records;

const isDenial = (event) => event.series === "denied" || event.series === "would_deny";

const podOf = (event) => (event.namespace ? `${event.namespace}/${event.pod}` : event.pod);

const sum = (counted) => counted.reduce((total, item) => total + item.count, 0);

/** @returns {number[]} in the order of SERIES */
function totalsOf(events) {
  return [...SERIES.keys()].map((key) => sum(events.filter((event) => event.series === key)));
}

function wordsOf(event) {
  const container = event.container || {};

  event.words = event.words || [
    event.op, event.target, event.to, event.name, event.rule, event.reason, event.exe, event.pid,
    (event.argv || []).join(" "), event.sandbox, event.sandbox_name, event.detail, container.id,
    container.name, container.image, event.pod && podOf(event), event.host_policy,
  ].join("\n").toLowerCase();
  return event.words;
}

/** @param {Choice} choice */
function selectEvents(choice) {
  const text = choice.text.toLowerCase();

  return report.events.filter((event) =>
    (!choice.sandbox || event.sandbox === choice.sandbox) &&
    (!choice.kind || event.kind === choice.kind) &&
    (!choice.verdict || event.verdict === choice.verdict) &&
    !(event.ms < choice.from) && !(event.ms > choice.to) &&
    (!text || wordsOf(event).includes(text)));
}
