/* agent/daemon/unlogged.h: counts of what the log could not take, kept until it can be told. They
 * are in a mapped file, so they are exact whenever the supervisor is killed. */
#pragma once
#include "audit/event.h"
#include "sandbox/ledger.h"

struct unlogged;

/* Maps the file in that directory, and finishes what a kill interrupted. It comes before
 * ledger_settle(). Where there is no room for the file, the counts last only as long as we do. */
struct unlogged *unlogged_open(int dir_fd, const struct ledger *ledger);

/* As ledger_settle(). */
void unlogged_settle(struct unlogged *unlogged, uint64_t next_seq);

/* Counts an event, which to the ledger is as good as logging it. */
void unlogged_add(struct unlogged *unlogged, struct ledger *ledger,
                  const struct audit_event *event);
void unlogged_add_torn_line(struct unlogged *unlogged);

/* The sum of the `log-write` losses that are owed. */
uint64_t unlogged_total(const struct unlogged *unlogged);

/* The next `loss` event that is owed, or false. */
bool unlogged_next(struct unlogged *unlogged, struct audit_event *out);

/* Comes just before that event is written, and unlogged_settle() just after, whatever came of it.
 */
void unlogged_place(struct unlogged *unlogged, uint64_t seq);
