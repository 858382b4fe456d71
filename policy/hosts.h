/* policy/hosts.h: the names in a root's /etc/hosts. */
#pragma once
#include <stddef.h>
#include <stdint.h>

struct arena;

#define HOSTS_PATH "/etc/hosts"

struct host {
    const char *name;    /* in lower case, with no final dot */
    uint8_t address[16]; /* IPv4 as ::ffff:a.b.c.d */
};

struct hosts {
    struct host *items;
    size_t count;
};

/* localhost is always among them. A file that cannot be read has no names, as for any program. */
struct hosts hosts_read(struct arena *arena, int root_fd);
