/* audit/policies.h: the texts of policies, kept beside the log by their hashes. A file's time of
 * change says when an event last referred to it. */
#pragma once
#include <stddef.h>
#include <stdint.h>

#include "audit/chain.h"

struct error;

#define POLICIES_DIRECTORY "policies"

enum { POLICIES_MAX_BYTES = 32 << 20 }; /* all of them together */

struct policy_file {
    struct chain_hash name;
    uint64_t bytes; /* as policies_cost() counts them */
    uint64_t used_ns;
};

struct policy_files {
    struct policy_file *items; /* the longest unused first */
    size_t count;
};

/* In all of these, `directory` is the log's. */
char *policies_path(struct arena *arena, const char *directory, const char *sha256);

/* Whole blocks, so that a budget bounds the number of files too. */
uint64_t policies_cost(uint64_t size);

/* A missing directory has none. Other files are passed over. */
int policies_list(struct arena *arena, const char *directory, struct policy_files *out,
                  struct error *err);

/* Marks the text as used now. Returns its size, or -1 if it is not there. */
int64_t policies_touch(const char *directory, const char *sha256);

int policies_write(const char *directory, const char *sha256, const void *bytes, size_t size,
                   struct error *err);

/* 1 if the text has the hash that it is named for, 0 if not, or -errno. */
int policies_check(const char *directory, const struct chain_hash *name, struct error *err);

/* Removes those last used before `before_ns`, and the longest unused until the rest cost at most
 * `max_bytes`. Returns what the rest cost. */
uint64_t policies_prune(const char *directory, uint64_t before_ns, uint64_t max_bytes);
