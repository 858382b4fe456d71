/* audit/verify.h: check a log's directory, in constant memory and while it is being written. */
#pragma once
#include "audit/vouch.h"

enum { VERIFY_MAX_POLICIES = 20 };

struct verify_request {
    const char *directory;
    const char *data_dir;            /* where the host keeps its latest checkpoint, or NULL */
    const struct key_set *keys;      /* as in a vouch */
    const struct exported *exported; /* may be NULL */
    void (*on_progress)(void *context, uint64_t done_bytes, uint64_t total_bytes);
    void *context;
};

struct verify_result {
    struct findings findings;
    struct vouch vouch;
    uint64_t last_seq, record_count, segment_count;
    bool has_unfinished_line, has_unusable_copy;
    uint64_t policy_count, bad_policy_count;
    struct chain_hash bad_policies[VERIFY_MAX_POLICIES]; /* the names of the first */
};

/* Fails if there is no log to check, or it cannot be read. A log that is not whole is a result. */
int verify_log(const struct verify_request *request, struct verify_result *out, struct error *err);

bool verify_is_whole(const struct verify_result *result);
