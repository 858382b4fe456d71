/* agent/daemon/resolver/settings.h: what resolv.conf says, as the C library reads it. */
#pragma once
#include <netinet/in.h>
#include <stddef.h>

struct arena;

enum { SETTINGS_MAX_SERVERS = 3 };

union settings_server {
    struct sockaddr any;
    struct sockaddr_in ipv4;
    struct sockaddr_in6 ipv6;
};

struct settings {
    union settings_server servers[SETTINGS_MAX_SERVERS];
    unsigned server_count;
    const char **search; /* in lower case, with no final dot */
    size_t search_count;
};

/* Read for each query, since a host changes networks while a sandbox runs. */
struct settings settings_read(struct arena *arena);
