// audit/report/rankings.js: the top targets and rules.
/* global report, isDenial, byId, make, figure */
/* exported drawRankings */

const TOP_COUNT = 10;
const TAIL_LETTERS = 20;

const isAllowed = (event) => event.series === "allowed";

/** As report.c ranks the whole. `key` is that of its tally. */
const RANKINGS = [
  { key: "denied", tone: "denied", takes: isDenial, label: "op", text: "target" },
  { key: "rules", tone: "denied", takes: isDenial, label: "reason", text: "rule" },
  { key: "allowed", tone: "allowed", takes: isAllowed, label: "op", text: "target" },
];

/** @returns {Tally} */
function tallyOf(events, ranking) {
  const entries = new Map();

  for (const event of events.filter((each) => ranking.takes(each) && each[ranking.text])) {
    const [label, text] = [event[ranking.label] || "", event[ranking.text]];
    const key = `${label}\n${text}`;

    if (!entries.has(key))
      entries.set(key, { label, text, count: 0 });
    entries.get(key).count += event.count;
  }
  return {
    isExact: true,
    entries: [...entries.values()].reverse().sort((a, b) => b.count - a.count).slice(0, TOP_COUNT),
  };
}

function drawRank({ label, text, count }, tally, search) {
  const letters = [...text];
  // The end of a path says most, so it is the head that gives way.
  const parts = [letters.slice(0, -TAIL_LETTERS), letters.slice(-TAIL_LETTERS)];
  const button = make("button.rank",
    make("code", parts.map((part) => make("span", part.join("")))), make("small.quiet", label),
    make("b", !tally.isExact && "≥ ", figure(count)));

  button.style.setProperty("--share", `${100 * count / tally.entries[0].count}%`);
  button.title = text;
  button.addEventListener("click", () => search(text));
  return make("li", button);
}

/**
 * @param {?AuditEvent[]} events null for the whole report
 * @param {function(string)} search sets the text filter
 */
function drawRankings(events, search) {
  for (const ranking of RANKINGS) {
    const tally = events ? tallyOf(events, ranking) : report[ranking.key];

    byId(`top-${ranking.key}`).replaceChildren(tally.entries.length === 0
      ? make("p.quiet", "None.")
      : make("div",
        make(`ol.${ranking.tone}`, tally.entries.map((entry) => drawRank(entry, tally, search))),
        !tally.isExact && make("p.quiet",
          "There were too many different ones to count each, so the rarer were forgotten.")));
  }
}
