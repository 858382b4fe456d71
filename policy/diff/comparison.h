/* policy/diff/comparison.h: the search for what one policy allows and another does not. What a
 * change closes is what its reverse opens. Private to the files beside this one. */
#pragma once
#include "policy/automaton/intern.h"
#include "policy/diff.h"

enum { COMPARISON_MAX_CHANGES = 200000 };

struct comparison {
    struct arena *arena;
    const struct diff_side *from, *to;
    bool is_reversed; /* what could go either way is reported only when this is false */
    struct diff_changes changes;
    struct intern seen;
};

void comparison_add(struct comparison *comparison, struct diff_change change);

/* For a key whose value went from `from` to `to`. */
void comparison_add_values(struct comparison *comparison, struct diff_change change,
                           const char *from, const char *to);

/* Whether these have not come together before, in this area. */
bool comparison_is_first(struct comparison *comparison, enum diff_area area, uint32_t kind,
                         uint32_t from_label, uint32_t to_label);

/* Fails, saying that `what` are too intricate. */
int comparison_refuse(const char *what, struct error *err);

/* The steps, in the order that they run. */
int settings_compare(struct comparison *comparison, struct error *err);
int paths_compare(struct comparison *comparison, struct error *err);
int hostnames_compare(struct comparison *comparison, struct error *err);
int endpoints_compare(struct comparison *comparison, struct error *err);
int variables_compare(struct comparison *comparison, struct error *err);
int tools_compare(struct comparison *comparison, struct error *err);
int requests_compare(struct comparison *comparison, struct error *err);
int records_compare(struct comparison *comparison, struct error *err);

/* For each port, the first from there on that a side's rules for names allow, or else
 * HOSTNAMES_NO_PORT. "*" counts only `with_any`. */
enum { HOSTNAMES_NO_PORT = UINT16_MAX + 1 };
const uint32_t *hostnames_next_ports(struct arena *arena, const struct diff_side *side,
                                     bool with_any);
