/* policy/rule.h: the flat rules that the automaton is built from.
 *
 * A rule applies to a key that its pattern matches, and to everything beneath it. Within a layer:
 *
 *   access  = the applying rule of the first four kinds that matched deepest, counted in the key's
 *             components. On a tie the earlier kind wins. NO_WRITE leaves the access that holds
 *             above it, less writing.
 *   read    = no BLOCKED applies, and access reads or an EXEC_ALLOW or LIBRARY applies
 *   write   = no BLOCKED or LOCKED applies, and access is READ_WRITE
 *   exec    = read, no EXEC_DENY or LOADER applies, and (!exec_listed or an EXEC_ALLOW applies)
 *   map     = read, no EXEC_DENY applies, and (!exec_listed or an EXEC_ALLOW, LIBRARY or
 *             SYSTEM_LIBRARY applies)
 *   symlink = write, and the key is no proper ancestor of what a BLOCKED, LOCKED, READ_ONLY or
 *             NO_WRITE rule matches, counting only the pattern's components before any `**`
 *   net     = a NET_ALLOW applies and no NET_DENY does
 *
 * A key has the rights that every layer gives it. If any layer is audited, the key is also spared
 * the rights that all the others give it.
 *
 * A right that it has bears the first layer's label. Of several layers that refuse one, an enforced
 * layer is blamed before an audited one, then a rule before the lack of one, and then the later
 * layer. For the network the first two change places, since a name may make up for the lack. */
#pragma once
#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

enum rule_kind {
    RULE_READ_ONLY,
    RULE_READ_WRITE,
    RULE_NO_WRITE,
    RULE_NO_ACCESS, /* also forgets each EXEC_ALLOW and LIBRARY that matched above it */
    RULE_BLOCKED,
    RULE_EXCEPT, /* where it applies, the BLOCKED rules of its entry do not */
    RULE_LOCKED,
    RULE_EXEC_ALLOW,
    RULE_EXEC_DENY,
    RULE_LIBRARY,
    RULE_SYSTEM_LIBRARY,
    RULE_LOADER,
    RULE_NAME_DENY,  /* EXEC_DENY, for the key that it matches and nothing beneath */
    RULE_NO_SYMLINK, /* takes SYMLINK from the key that it matches, and from nothing beneath */
    RULE_NET_ALLOW,
    RULE_NET_DENY,
};

struct rule {
    enum rule_kind kind;
    const char *pattern; /* see pattern.h */
    uint32_t label;      /* what a verdict reports; not 0, and rules may share one */
    uint32_t entry;      /* not 0 on EXCEPT rules and on the BLOCKED rules that they narrow */
    bool from_base;
};

enum rule_lack { RULE_LACKS_FILE, RULE_LACKS_PROGRAM, RULE_LACKS_NET, RULE_LACKS };

/* One policy's rules. A sandbox's own policy is the first layer, and each host policy another. */
struct rule_layer {
    struct rule *rules;
    size_t count;
    bool exec_listed; /* the policy has exec.allow */
    bool is_audited;
    uint32_t lacks[RULE_LACKS]; /* the label, if not 0, for what no rule grants */
};

/* What a rule turned out to do within its layer, for some key. */
struct rule_effect {
    bool grants;     /* READ_ONLY, READ_WRITE, EXEC_ALLOW, LIBRARY: applies where no BLOCKED does */
    bool hides;      /* BLOCKED: takes away reading that a rule not from the base gives */
    bool hides_base; /* BLOCKED: takes away reading that a rule from the base gives */
    bool protects;   /* READ_ONLY, NO_WRITE: decides where a READ_WRITE rule applies too, with no
 NO_ACCESS beneath that */
};
