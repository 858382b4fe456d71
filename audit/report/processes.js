// audit/report/processes.js: work out each sandbox's processes from its events.
// The log has no forks and no exits, so a parent may be unknown, and a pid may be used again.
/* exported findSandboxes */

/**
 * @typedef {object} Process One program that a pid ran.
 * @property {number} pid and likewise ppid
 * @property {?AuditEvent} exec what began it, if that is in the log
 * @property {?string} exe
 * @property {?Process} earlier what the same pid ran before, under the same parent
 * @property {?Process} parent
 * @property {Process[]} children
 * @property {AuditEvent[]} events
 *
 * @typedef {object} Sandbox
 * @property {string} id
 * @property {?AuditEvent} start and likewise end
 * @property {AuditEvent[]} events all of them
 * @property {AuditEvent[]} loose those of no process
 * @property {Process[]} processes in the order of their first events
 */

function descendsFrom(process, ancestor) {
  while (process && process !== ancestor)
    process = process.parent;
  return Boolean(process);
}

/** A script's `exe` is its interpreter, so an exec's own is only learnt from its next event. */
function programThatDid(event, latest) {
  for (let process = latest; process; process = process.earlier) {
    if (event.exe && event.exe === (process.exe || (process.exec && process.exec.target)))
      return process;
  }
  return latest && !(event.exe && latest.exe) ? latest : null;
}

function processOf(event, sandbox, byPid, orphans) {
  const isExec = event.series === "allowed" && event.op === "exec";
  const latest = byPid.get(event.pid);
  const isSame = latest && (!event.ppid || !latest.ppid || event.ppid === latest.ppid);
  // An orphan has a new parent, and still the same program.
  const isAdopted = latest && !byPid.has(event.ppid) && event.exe && event.exe === latest.exe;
  const known = !isExec && (isSame || isAdopted) && programThatDid(event, latest);

  if (known)
    return known;

  const earlier = isSame ? latest : null;
  const process = {
    pid: event.pid, ppid: event.ppid, exec: isExec ? event : null, exe: null, earlier,
    parent: earlier || byPid.get(event.ppid), children: [], events: [],
  };

  // A fork that did not exec may show only after its children have. One that execs is no proof:
  // it may be a later owner of the pid.
  for (const orphan of (!isExec && orphans.get(event.pid)) || []) {
    if (!descendsFrom(process, orphan))
      orphan.parent = process;
  }
  orphans.delete(event.pid);
  if (!process.parent && !orphans.has(event.ppid))
    orphans.set(event.ppid, []);
  if (!process.parent)
    orphans.get(event.ppid).push(process);
  byPid.set(event.pid, process);
  sandbox.processes.push(process);
  return process;
}

function findProcesses(sandbox) {
  const [byPid, orphans] = [new Map(), new Map()];

  for (const event of sandbox.events) {
    if (event.kind === "lifecycle") {
      if (event.op === "start" || event.op === "end")
        sandbox[event.op] = event;
    } else if (!event.pid) {
      sandbox.loose.push(event);
    } else {
      const process = processOf(event, sandbox, byPid, orphans);

      process.events.push(event);
      if (event !== process.exec)
        process.exe = process.exe || event.exe;
    }
  }
  for (const process of sandbox.processes.filter(({ parent }) => parent))
    process.parent.children.push(process);
}

/** @returns {Sandbox[]} the newest first */
function findSandboxes(events) {
  const found = new Map();

  for (const event of events.filter(({ sandbox }) => sandbox)) {
    if (!found.has(event.sandbox))
      found.set(event.sandbox, { id: event.sandbox, events: [], loose: [], processes: [] });
    found.get(event.sandbox).events.push(event);
  }
  found.forEach(findProcesses);
  return [...found.values()].reverse();
}
