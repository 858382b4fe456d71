/* sandbox/ledger.h: log a thing and tick it off as one step, though the supervisor may be killed
 * between the two.
 *
 * Before an event is logged, the ledger is told what is to be ticked off. The log adds the place
 * that the event will have. The next supervisor sees from the log's length whether it got there,
 * and finishes the step or undoes it. Ticking off must bear being done twice. */
#pragma once
#include <stdint.h>

enum ledger_stage {
    LEDGER_IDLE,
    LEDGER_INTENDED,
    LEDGER_LOGGED,
    LEDGER_UNLOGGED, /* what an earlier supervisor intended did not reach the log */
};

enum ledger_subject {
    LEDGER_KERNEL,  /* a record or a count of the kernel's */
    LEDGER_REFUSAL, /* system calls that an init refused */
    LEDGER_END,
};

enum { LEDGER_VERSION = 1, LEDGER_ID_SIZE = 16, LEDGER_VALUES = 8 };

struct ledger_entry {
    uint64_t subject;
    char sandbox[LEDGER_ID_SIZE];
    uint64_t values[LEDGER_VALUES]; /* the subject's own */
};

struct ledger {
    uint32_t version, stage;
    uint64_t seq; /* 0 until the log is about to write */
    struct ledger_entry entry;
};

/* Maps the file in that directory. Where there is no room for one, it lasts only as long as we do.
 */
struct ledger *ledger_open(int dir_fd);

void ledger_intend(struct ledger *ledger, const struct ledger_entry *entry);
void ledger_advance(struct ledger *ledger, enum ledger_stage stage);

/* For the log. It calls the first just before it writes an event that it was handed, and with 0 if
 * that fails; and the second when it opens, before it writes anything. */
void ledger_place(struct ledger *ledger, uint64_t seq);
void ledger_settle(struct ledger *ledger, uint64_t next_seq);
