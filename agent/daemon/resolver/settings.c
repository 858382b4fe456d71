/* agent/daemon/resolver/settings.c: what resolv.conf says, as the C library reads it. */
#include "agent/daemon/resolver/settings.h"

#include <resolv.h>

#include "base/arena.h"
#include "policy/names.h"

struct settings settings_read(struct arena *arena)
{
    struct settings settings = { 0 };
    struct __res_state state = { 0 };

    if (res_ninit(&state) < 0)
        return settings;
    for (int i = 0; i < state.nscount && i < SETTINGS_MAX_SERVERS; i++) {
        if (state.nsaddr_list[i].sin_family == AF_INET)
            settings.servers[settings.server_count++].ipv4 = state.nsaddr_list[i];
        else if (state._u._ext.nsaddrs[i])
            settings.servers[settings.server_count++].ipv6 = *state._u._ext.nsaddrs[i];
    }
    for (char **domain = state.dnsrch; *domain; domain++) {
        char *suffix = names_fold(arena_strdup(arena, *domain));

        ARENA_APPEND(arena, settings.search, settings.search_count, suffix);
    }
    res_nclose(&state);
    return settings;
}
