// audit/report/tree.js: draw each sandbox's processes, with what they did.
/* global isWhole, isDenial, sum, byId, make, figure, counted, when, shorten, literal, badge,
   joined, paged, podOf, commandLine, verdictOf, subjectOf, causeOf */
/* exported drawTree */

const SANDBOXES_A_PAGE = 20;
const OPEN_SANDBOXES = 5;
const PROCESSES_A_PAGE = 60;
const ACTIONS_A_PAGE = 8;
const MAX_INDENT = 10;
const SUMMARY_TEXT = 60;

/** Its contents are made when it is first opened. */
function fold(name, summary, isOpen, contents) {
  const details = make(name, summary);

  details.open = isOpen;
  if (isOpen)
    details.append(contents());
  else
    details.addEventListener("toggle", () => details.append(contents()), { once: true });
  return details;
}

function drawActions(events) {
  const list = make("ul");
  const alike = new Map();

  for (const event of events) {
    const { series, op, target, to, rule, reason, argv, verdict, host_policy: host } = event;
    const key = JSON.stringify([series, op, target, to, rule, reason, argv, verdict, host]);

    alike.set(key, { event, count: event.count + (alike.get(key) || { count: 0 }).count });
  }
  return make("div", list, paged([...alike.values()], ACTIONS_A_PAGE, ({ event, count }) =>
    list.appendChild(make("li.action", verdictOf(event), " ", event.op, " ",
      subjectOf(event, count), " ", make("span.quiet", joined(causeOf(event)))))));
}

function drawDeeds(events) {
  const allowed = events.filter(({ series }) => series === "allowed");
  const rest = events.filter(({ series }) => series !== "allowed");

  return events.length > 0 && make("div.actions",
    rest.length > 0 && drawActions(rest),
    allowed.length > 0 && fold("details", make("summary.quiet", `${figure(sum(allowed))} allowed`),
      false, () => drawActions(allowed)));
}

function lineageOf(process, sandbox, depth) {
  if (process.earlier)
    return "same pid as before";
  if (depth > MAX_INDENT)
    return `child of ${process.ppid}`;
  // The first one's parent is Picket's own init.
  return !process.parent && process.ppid && process.ppid !== sandbox.processes[0].ppid &&
    `parent ${process.ppid} is not on this page`;
}

function drawProcess({ process, depth, hasBranch }, sandbox, isChosen) {
  const { exec } = process;
  const deeds = drawDeeds(process.events.filter((event) => event !== exec && isChosen(event)));
  const command = exec && exec.argv ? commandLine(exec.argv) : exec ? exec.target : process.exe;
  const facts = joined([
    exec && exec.argv && exec.target && literal(exec.target),
    `pid ${process.pid}`,
    !exec && "no exec on this page",
    lineageOf(process, sandbox, depth),
  ]);
  const line = [literal(command || "unknown program"), " ", make("span.quiet", facts)];
  const branch = hasBranch && make("ul.branch");
  const item = make("li.process", deeds || branch
    ? fold("details", make("summary.command", line), true, () => make("div", deeds, branch))
    : make("p.command", line));

  return { item, branch };
}

/** Those with a chosen event and their ancestors, parents first. It may be too deep to recurse. */
function listProcesses(sandbox, isChosen) {
  const wanted = new Set();
  const listed = [];

  for (let process of sandbox.processes.filter(({ events }) => events.some(isChosen))) {
    for (; process && !wanted.has(process); process = process.parent)
      wanted.add(process);
  }

  const stack = sandbox.processes.filter((each) => !each.parent && wanted.has(each)).reverse()
    .map((process) => ({ process, depth: 0 }));

  while (stack.length > 0) {
    const entry = stack.pop();
    const children = entry.process.children.filter((child) => wanted.has(child));

    listed.push({ ...entry, hasBranch: children.length > 0 && entry.depth < MAX_INDENT });
    children.reverse().forEach((process) => stack.push({ process, depth: entry.depth + 1 }));
  }
  return listed;
}

function drawProcesses(sandbox, isChosen) {
  const branches = [make("ul.branch")];

  return make("div", drawDeeds(sandbox.loose.filter(isChosen)), branches[0],
    paged(listProcesses(sandbox, isChosen), PROCESSES_A_PAGE, (entry) => {
      const { item, branch } = drawProcess(entry, sandbox, isChosen);

      if (branch)
        branches[entry.depth + 1] = branch;
      return branches[Math.min(entry.depth, MAX_INDENT)].appendChild(item);
    }));
}

function describeSandbox({ id, start, end, events }) {
  const { container, sandbox_name: name } = events[0];
  const { policy, engine } = start || end || {};

  return make("p.about.quiet", joined([
    name && `id ${id}`,
    start ? `started ${when(start.ms)}` : "no start on this page",
    container && ["container ", literal(container.name || container.id)],
    container && container.image && ["image ", literal(container.image)],
    events[0].pod && ["pod ", literal(podOf(events[0]))],
    policy && ["policy ", literal(policy)],
    engine && `engine ${engine}`,
    start && start.workspace && ["in ", literal(start.workspace)],
    start && start.weaker && `weaker: ${start.weaker.join(", ")}`,
    end ? `ended ${when(end.ms)}` : "no end on this page",
  ]));
}

function drawSandbox(sandbox, isChosen, isOpen) {
  const { start, end, events } = sandbox;
  const denials = sum(events.filter((event) => isDenial(event) && isChosen(event)));
  const lost = sum(events.filter(({ series }) => series === "lost"));
  const summary = make("summary", [
    make("b", events[0].sandbox_name || sandbox.id),
    start && start.argv && make("code", shorten(commandLine(start.argv), SUMMARY_TEXT)),
    denials > 0 && badge("denied", [counted(denials, "denial"), !isWhole && " listed"]),
    lost > 0 && badge("lost", `${figure(lost)} lost`),
    start && start.weaker && badge("warning", "weaker"),
    end && badge("other",
      [end.reason || "ended", end.status !== undefined && `, status ${end.status}`]),
  ].filter(Boolean).map((part) => [part, " "]));

  return fold("details.sandbox", summary, isOpen,
    () => make("div", describeSandbox(sandbox), drawProcesses(sandbox, isChosen)));
}

/**
 * @param {Sandbox[]} all
 * @param {AuditEvent[]} events those that the filters let through
 */
function drawTree(all, events) {
  const chosen = new Set(byId("denied-only").checked ? events.filter(isDenial) : events);
  const isChosen = (event) => chosen.has(event);
  const shown = all.filter((sandbox) => sandbox.events.some(isChosen));
  const list = make("div");

  byId("tree").replaceChildren(shown.length === 0
    ? make("p.quiet", "No sandbox has an event that matches.")
    : make("div", list, paged(shown, SANDBOXES_A_PAGE, (sandbox, index) =>
      list.appendChild(drawSandbox(sandbox, isChosen, index < OPEN_SANDBOXES)))));
}
