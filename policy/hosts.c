/* policy/hosts.c: the names in a root's /etc/hosts. */
#include "policy/hosts.h"

#include <arpa/inet.h>
#include <string.h>

#include "base/arena.h"
#include "policy/names.h"
#include "policy/resolve.h"

enum { MAX_FILE = 64 << 20, IPV4_AT = 12, BUILT_IN = 2 };

#define BLANKS " \t\r"

static bool is_built_in(const struct hosts *hosts, const struct host *host)
{
    for (size_t i = 0; i < BUILT_IN && i < hosts->count; i++)
        if (strcmp(hosts->items[i].name, host->name) == 0 &&
            memcmp(hosts->items[i].address, host->address, sizeof(host->address)) == 0)
            return true;
    return false;
}

static void add_line(struct arena *arena, char *line, struct hosts *hosts)
{
    struct host host = { .address = { [10] = 0xff, 0xff } };
    char *rest = NULL;
    const char *address = strtok_r(strsep(&line, "#"), BLANKS, &rest);

    if (!address || (inet_pton(AF_INET, address, host.address + IPV4_AT) != 1 &&
                     inet_pton(AF_INET6, address, host.address) != 1))
        return;
    for (char *name; (name = strtok_r(NULL, BLANKS, &rest));) {
        host.name = names_fold(name);
        if (!is_built_in(hosts, &host))
            ARENA_APPEND(arena, hosts->items, hosts->count, host);
    }
}

struct hosts hosts_read(struct arena *arena, int root_fd)
{
    struct hosts hosts = { 0 };
    char *rest = resolve_read(arena, root_fd, HOSTS_PATH, MAX_FILE);

    add_line(arena, arena_strdup(arena, "127.0.0.1 localhost"), &hosts);
    add_line(arena, arena_strdup(arena, "::1 localhost"), &hosts);
    for (char *line; (line = strsep(&rest, "\n"));)
        add_line(arena, line, &hosts);
    return hosts;
}
