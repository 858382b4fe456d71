/* agent/cli/learn/places.h: which paths are too much to grant, and which will not come again. */
#pragma once
#include "policy/policy.h"

struct places {
    const char *home;            /* real */
    const char *workspace;       /* NULL if it is itself too much to grant */
    struct policy_words secrets; /* what preset:secrets blocks */
    struct policy_words search;  /* the PATH's directories, real */
};

/* A directory that many programs share, such as /etc, ~/.config, a home or what holds one. */
bool places_is_shared(struct arena *arena, const struct places *places, const char *path);

/* Anybody's home, or a directory above one. */
bool places_holds_home(struct arena *arena, const struct places *places, const char *path);

/* The known secret that `path` is part of, in anybody's home; or NULL. */
const char *places_secret_at(struct arena *arena, const struct places *places, const char *path);

bool places_holds_secret(struct arena *arena, const struct places *places, const char *path);

/* Whether the host may run or obey what is written there. */
bool places_is_obeyed(struct arena *arena, const struct places *places, const char *path);

/* A .env file that is `path` or lies beneath it, as `picket init` finds them; or NULL. */
const char *places_env_file(struct arena *arena, const char *path);

/* Whether the base shows a harmless copy of it, unless the real one is granted. */
bool places_is_supplied(struct arena *arena, const struct places *places, const char *path);

/* A guess, from its last component. */
bool places_looks_temporary(const char *path);
