/* agent/daemon/journal.h: the supervisor's side of the audit log. */
#pragma once
#include "agent/daemon/daemon.h"
#include "audit/event.h"

/* Gives the event its place, its host and, unless it has one, its time; logs it; and returns the
 * very line. A log that cannot be written stops nothing: the event is counted, its `seq` is 0, and
 * its line has no hash. */
char *journal_append(struct arena *arena, struct daemon *daemon, struct audit_event *event);

/* For the holder of the installation's lock. It fails only if the log or its key is unsafe, or the
 * log is of a later version: any other trouble is said, and tried again with each event. */
int journal_open(struct daemon *daemon, struct error *err);

/* Logs the count of what could not be logged and any checkpoint that is due, and follows a change
 * of the configured size. */
void journal_tick(struct daemon *daemon);

struct journal_health {
    const char *problem; /* why the log cannot be written, or NULL; it lasts until the next event */
    uint64_t unlogged_count; /* lost attempts that no `loss` event tells of yet */
};

struct journal_health journal_health(const struct daemon *daemon);

/* The `seq` from which the log has nothing but heartbeats and checkpoints, or UINT64_MAX. */
uint64_t journal_quiet_from(const struct daemon *daemon);

void journal_close(struct daemon *daemon);

/* Keeps the bytes that a policy's hash is of beside the log, unless they are there. */
void journal_keep_policy(struct daemon *daemon, const char *sha256, const void *bytes, size_t size);
