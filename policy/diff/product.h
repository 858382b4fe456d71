/* policy/diff/product.h: walk the product of two tables, over the keys that a third allows.
 *
 * Keys that lead to the same three states have the same verdicts, and so has whatever follows
 * them. So one key for each such triple stands for every key there is. */
#pragma once
#include "policy/rule.h"
#include "policy/table.h"

struct arena;
struct error;

enum product_part {
    PRODUCT_FROM,
    PRODUCT_TO,
    PRODUCT_KEYS, /* gives TABLE_NET to the keys that count */
    PRODUCT_PARTS,
};

enum { PRODUCT_MAX_STATES = 3000000 };

struct product_verdicts {
    struct table_verdict of[PRODUCT_PARTS];
};

struct product_walk;

struct product {
    struct table tables[PRODUCT_PARTS];
    const char *subject; /* for a message, such as "path rules" */
    bool sees_refusals;  /* also visit the keys to which PRODUCT_TO gives no right */
    /* Gets the shortest keys first, and of those the plainest. Returns false to give up. */
    bool (*visit)(void *context, const struct product_walk *walk,
                  const struct product_verdicts *verdicts);
    void *context;
};

/* Visits no key of PATH_MAX bytes or more, and none with an empty component. Past the limit of
 * states it fails with -E2BIG. */
int product_walk(const struct product *product, struct error *err);

/* The key being visited. */
char *product_key(struct arena *arena, const struct product_walk *walk);

/* Whether two keys have the same rights by the same rules, in all three tables. */
bool product_is_alike(const struct product *product, const char *key, const char *other);

/* For making tables that are no policy's. */
void product_add_rule(struct arena *arena, struct rule_layer *layer, enum rule_kind kind,
                      const char *pattern, uint32_t label);
int product_build(struct arena *arena, const struct rule_layer *layer, struct table *out,
                  struct error *err);

/* Starts a layer for PRODUCT_KEYS that allows every path with no "." or ".." in it. */
struct rule_layer product_all_paths(struct arena *arena);
