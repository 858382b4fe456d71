/* config/url.c: take apart a URL. */
#include "config/url.h"

#include <arpa/inet.h>
#include <ctype.h>
#include <errno.h>
#include <stdbool.h>
#include <stdlib.h>
#include <string.h>

#include "base/arena.h"
#include "base/error.h"

#define DIGITS "0123456789"
#define NAME_BYTES "abcdefghijklmnopqrstuvwxyzABCDEFGHIJKLMNOPQRSTUVWXYZ" DIGITS ".-_"

enum { DECIMAL = 10, MAX_URL = 4096, MAX_HOST = 253 };

static int read_port(const char *text, uint16_t *out, struct error *err)
{
    const unsigned long port = strtoul(text, NULL, DECIMAL);

    if (text[strspn(text, DIGITS)] != '\0' || port == 0 || port > UINT16_MAX)
        return error_set(err, EINVAL,
                         "its port must be a number from 1 to 65535; an IPv6 address goes in "
                         "brackets, and a slash in a password is written %%2F");
    *out = (uint16_t)port;
    return 0;
}

static int read_host(struct arena *arena, const char *text, struct url *url, struct error *err)
{
    const bool has_brackets = text[0] == '[';
    const size_t length = has_brackets ? strcspn(text + 1, "]") : strspn(text, NAME_BYTES);
    const char *rest = text + has_brackets + length;
    struct in6_addr address;

    url->host = arena_strndup(arena, text + has_brackets, length);
    if (has_brackets && (*rest++ != ']' || inet_pton(AF_INET6, url->host, &address) != 1))
        return error_set(err, EINVAL, "its brackets must hold an IPv6 address, as in [::1]");
    if (length == 0 || length > MAX_HOST || (*rest && *rest != ':'))
        return error_set(err, EINVAL, "it needs a host's name or address");
    return *rest ? read_port(rest + 1, &url->port, err) : 0;
}

int url_parse(struct arena *arena, const char *text, struct url *out, struct error *err)
{
    const char *marker = strstr(text, "://"), *start = marker ? marker + strlen("://") : text;
    const char *authority = arena_strndup(arena, start, strcspn(start, "/?"));
    const char *path = start + strlen(authority), *at = strrchr(authority, '@');
    struct url url = { .scheme = arena_strndup(arena, text, marker ? (size_t)(marker - text) : 0),
                       .origin = arena_strndup(arena, text, (size_t)(path - text)),
                       .path = arena_strndup(arena, path, strcspn(path, "?")),
                       .query = arena_strdup(arena, path + strcspn(path, "?")) };

    if (strlen(text) > MAX_URL)
        return error_set(err, EINVAL, "it passes the limit of %d bytes; shorten it", MAX_URL);
    for (const char *byte = text; *byte; byte++)
        if (!isgraph((unsigned char)*byte) || *byte == '#' || *byte == '\\')
            return error_set(err, EINVAL,
                             "it holds a space, a #, a backslash or a byte that is not ASCII; "
                             "write such a byte as %%XX");
    if (at != strchr(authority, '@'))
        return error_set(err, EINVAL, "an @ in its user or password must be written %%40");
    for (char *byte = url.scheme; *byte; byte++)
        *byte = (char)tolower((unsigned char)*byte);
    if (read_host(arena, at ? at + 1 : authority, &url, err) < 0)
        return error_result(err);
    *out = url;
    return 0;
}
