/* agent/cli/account.h: look up the user that root acts for. */
#pragma once
#include <stddef.h>
#include <stdint.h>

struct arena;
struct error;

struct account {
    uint32_t uid, gid;
    uint32_t *groups;
    size_t group_count;
    const char *name, *home;
};

/* `text` is a name or a uid, with an optional ":group" or ":gid". A uid needs no entry in the user
 * database: it then has the gid of the same number, no other groups and no home that exists. */
int account_find(struct arena *arena, const char *text, struct account *out, struct error *err);

/* The user who ran sudo, spelt for account_find(); NULL unless we are root under sudo. */
const char *account_of_sudo(struct arena *arena);
