/* agent/daemon/follower.h: a process that follows the log, for one exporter or for the metrics.
 * It can open no file of the log, and is handed one segment at a time. */
#pragma once
#include "agent/daemon/daemon.h"
#include "protocol/export.pb-c.h"

enum follower_phase { FOLLOWER_DOWN, FOLLOWER_STARTING, FOLLOWER_IDLE, FOLLOWER_BUSY };

enum { FOLLOWER_MAX_PROBLEM = 256 };

struct follower {
    struct follower *next;
    struct daemon *daemon;
    struct arena arena; /* holds `job` and `title` */
    const ExportJob *job;
    const char *title;

    enum follower_phase phase;
    struct child process;
    struct event *on_report;
    uint64_t start_at_ms, start_pause_ms;
    uint64_t closed_end; /* of the latest order, if more segments follow it */

    ExportCursor cursor;
    ExportTally tally;
    bool is_failing, is_unsaved, cannot_save;
    bool is_rejected; /* from a drop until a success; unlike an outage, it holds nothing up */
    uint64_t save_at_ms;
    char problem[FOLLOWER_MAX_PROBLEM]; /* the last that was said */
};

/* Joins the daemon's list, and starts at the next tick. */
struct follower *follower_new(struct daemon *daemon);

/* Copies the job. Unless it is the one in hand, the process starts again. */
void follower_assign(struct follower *follower, const ExportJob *job);

/* Starts the process, hands it what waits, and saves the cursor, as each is due. */
void follower_tick(struct follower *follower);

/* Takes in one report, if one has come. */
void follower_hear(struct follower *follower);

/* Whether events wait that its destination is likely to take. */
bool follower_has_work(const struct follower *follower);

/* Ends the process, saves the cursor and leaves the list. */
void follower_free(struct follower *follower);

/* follower_tally.c: what comes of a report's counts, on stderr and in the log. */
void follower_take_tally(struct follower *follower, const ExportTally *tally, const char *problem);
void follower_fail(struct follower *follower, const char *problem);
void follower_recover(struct follower *follower);
