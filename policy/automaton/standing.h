/* policy/automaton/standing.h: the rules of one layer that apply to a key, and the rights that
 * follow.
 *
 * This is where the meaning given in rule.h is written down. */
#pragma once
#include "bpf/shared.h"
#include "policy/automaton/blocking.h"

/* All but `is_writable` are labels, and 0 is none. Where several rules of a kind apply, other than
 * for access, the label is that of the shallowest and then the lowest. */
struct standing_rules {
    uint32_t reader; /* what lets access read */
    uint32_t writer; /* what lets it write, or took that away */
    uint32_t is_writable;
    uint32_t locked, exec_allow, exec_deny, library, system_library, loader, net_allow, net_deny;
    uint32_t name_deny, no_symlink; /* these hold for nothing beneath */
};

/* When zeroed, no rule applies. */
struct standing {
    struct standing_rules rules;
    struct blocking blocking;
};

/* Takes in the rules that match at a component's end. Returns the NFA_KIND_BIT()s of the rules that
 * can change nothing beneath it. */
uint32_t standing_fold(struct standing *standing, const struct subset_end *end);

/* Whether the next component may change it even if no rule matches. */
bool standing_lapses(const struct standing *standing);

/* Drops what holds for a key and for nothing beneath it. Returns whether there was any. */
bool standing_descend(struct standing *standing);

/* Drops what a block of the current component will hide. Returns whether there was any. */
bool standing_foresee_block(struct standing *standing);

/* `guard` is the label of a stricter rule that the key is an ancestor of, or 0. */
struct table_verdict standing_verdict(const struct standing *standing, bool exec_listed,
                                      uint32_t guard);

/* These two copy the words in use, and return their number. */
size_t standing_save(const struct standing *standing, uint32_t *words);
size_t standing_load(struct standing *standing, const uint32_t *words);
