/* policy/names.h: which host names may be looked up, and which ports their answers open.
 *
 * A name is in lower case with no final dot, and its dots all part labels. A name, and each of its
 * ports, needs the consent of every layer. */
#pragma once
#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

struct arena;

enum { NAMES_MAX_LAYERS = 8 };

struct name_ports {
    uint16_t low, high;
};

struct name_rule {
    const char *name; /* "" for the entry "*" */
    bool is_wildcard, denies;
    struct name_ports ports;
    uint32_t label;
    uint32_t layer; /* 0 is the sandbox's own policy */
};

/* Each layer but 0 has a rule for "" with no ports, whose label is for the names that it lacks. */
struct name_rules {
    struct name_rule *items;
    size_t count;
    uint32_t audited_layers; /* a bit for each */
};

struct name_verdict {
    bool is_allowed;
    uint32_t label; /* of the rule that decided; 0 if none allows it */
    /* In order and apart. What "*" allows is not among them: that is open to every address. */
    struct name_ports *opens;
    size_t open_count;
};

/* A name is allowed if any port is. But a deny that overlaps every layer's "*" can only be kept by
 * not resolving. */
struct name_verdict names_judge(struct arena *arena, const struct name_rules *rules,
                                const char *name);

/* The same for a name that is an alias of others. They need no rule, but what is denied of them
 * holds. */
struct name_verdict names_judge_chain(struct arena *arena, const struct name_rules *rules,
                                      const char *name, char *const *aliases, size_t alias_count);

struct name_verdict names_judge_port(struct arena *arena, const struct name_rules *rules,
                                     const char *name, uint16_t port);

/* Whether a label stands for no rule, but for the lack of one. */
bool names_is_lack(const struct name_rules *rules, uint32_t label);

/* What is left when the audited layers allow everything. */
struct name_rules names_enforced(struct arena *arena, const struct name_rules *rules);

/* Whether each of the allows among `some` is also in that layer of `all`; or each of the denies, in
 * any. */
bool names_are_among(struct arena *arena, const struct name_rules *some,
                     const struct name_rules *all, bool denies);

/* Puts a name from a file into that form, in place, and returns it. */
char *names_fold(char *name);

bool names_match(const struct name_rule *rule, const char *name);

/* Whether it is an address that no answer opens, since whoever controls a name's records could aim
 * it at the host's own services or a cloud's credentials. IPv4 is ::ffff:a.b.c.d. */
bool names_is_special(const uint8_t address[16]);
