/* config/url.h: take apart a URL, or an address with a port. A URL may hold a secret, so no message
 * repeats any of it. Messages have no position. */
#pragma once
#include <stdint.h>

struct arena;
struct error;

struct url {
    char *scheme;       /* in lower case */
    char *origin;       /* all before the path */
    char *host;         /* with no brackets */
    uint16_t port;      /* 0 if there is none */
    char *path, *query; /* either may be empty; the query has its question mark */
};

/* Text with no :// has an empty scheme. */
int url_parse(struct arena *arena, const char *text, struct url *out, struct error *err);
