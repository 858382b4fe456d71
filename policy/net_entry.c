/* policy/net_entry.c: split a network entry into its host and its ports. */
#include "policy/net_entry.h"

#include <errno.h>
#include <string.h>

#include "base/arena.h"
#include "base/error.h"
#include "base/scope.h"
#include "base/text.h"
#include "policy/load/net_host.h"
#include "policy/load/spelling.h"

#define UNIX_PREFIX "unix:"

enum {
    MAX_ENTRY = 300 /* the longest name, with a wildcard and a range of ports, fits */
};

/* A leading zero is refused because YAML 1.1 tools read it as octal. */
static bool take_port(const char **at, uint16_t *out)
{
    char *end;
    const unsigned long value = strtoul(*at, &end, 10);

    if (**at < '1' || **at > '9' || value > UINT16_MAX)
        return false;
    *at = end;
    *out = (uint16_t)value;
    return true;
}

static bool read_ports(const char *text, struct policy_net *out)
{
    if (!take_port(&text, &out->port_low))
        return false;
    out->port_high = out->port_low;
    if (*text != '-')
        return *text == '\0';
    text++;
    return take_port(&text, &out->port_high) && *text == '\0';
}

static int parse_ports(const char *text, const char *fix, struct policy_net *out, struct error *err)
{
    if (!text_is_ascii(text))
        return error_set(err, EINVAL,
                         "'%.80s' is not ASCII; write a range of ports with a plain hyphen: "
                         "8000-8100",
                         text);
    if (!read_ports(text, out))
        return error_set(err, EINVAL, "'%.80s' is not a port (1-65535) or a range of them; %s",
                         text, fix);
    if (out->port_low > out->port_high)
        return error_set(err, EINVAL, "the port range %s runs backwards; write %u-%u", text,
                         out->port_high, out->port_low);
    return 0;
}

/* The message leaves out the URL itself, which may hold a password. */
static int refuse_url(struct arena *arena, const char *text, struct error *err)
{
    static const struct {
        const char *scheme, *port;
    } usual[] = { { "https:", ":443" }, { "http:", ":80" }, { "wss:", ":443" },
                  { "ws:", ":80" },     { "ssh:", ":22" },  { "git:", ":9418" } };
    const char *start = strstr(text, "://") + strlen("://");
    const char *authority = arena_strndup(arena, start, strcspn(start, "/?#"));
    const char *sign = strrchr(authority, '@'), *host = sign ? sign + 1 : authority;
    const char *bracket = strrchr(host, ']'), *port = "";

    for (size_t i = 0; i < COUNT_OF(usual) && !strchr(bracket ? bracket : host, ':'); i++)
        if (strncasecmp(text, usual[i].scheme, strlen(usual[i].scheme)) == 0)
            port = usual[i].port;
    return error_set(err, EINVAL, "a rule takes a host and a port, not a URL; write \"%.200s%s\"",
                     host[0] ? host : "example.com", port);
}

static int check_spelling(struct arena *arena, const char *text, struct error *err)
{
    if (strstr(text, "://"))
        return refuse_url(arena, text, err);
    if (spelling_check(text, err) < 0)
        return error_result(err);
    if (strlen(text) > MAX_ENTRY)
        return error_set(err, EINVAL, "'%.80s...' is too long; give each host an entry of its own",
                         text);
    if (strpbrk(text, ", ;"))
        return error_set(err, EINVAL,
                         "'%s' is not one destination; give each its own entry, with no spaces: "
                         "[a.example.com:80, a.example.com:443]",
                         text);
    return 0;
}

static int expect_host(const char *text, struct error *err)
{
    const char *ports = text + (text[0] == ':');

    if (text[0] == '/')
        return error_set(err, EINVAL, "'%s' is a path; for a Unix socket write unix:%s", text,
                         text);
    if (ports[0] == '\0' || read_ports(ports, &(struct policy_net){ 0 }))
        return error_set(err, EINVAL,
                         "'%s' names no host; write host:port, or \"*:%s\" for that port anywhere",
                         text, ports[0] ? ports : "443");
    return 0;
}

/* Takes the brackets out of [address], [address]/bits or [address/bits]. NULL if malformed. */
static const char *unbracket(struct arena *arena, const char *host)
{
    const char *close = strchr(host, ']');

    if (!close || (close[1] != '\0' && close[1] != '/') ||
        !memchr(host, ':', (size_t)(close - host)))
        return NULL;
    return arena_printf(arena, "%.*s%s", (int)(close - host - 1), host + 1, close + 1);
}

/* The colon before the ports, or the end. In bare IPv6 a port can follow only a prefix length. */
static const char *find_ports(const char *text)
{
    const char *colon = strchr(text, ':');

    if (text[0] == '[')
        return strchrnul(strchrnul(text, ']'), ':');
    if (colon && strchr(colon + 1, ':'))
        return strchrnul(strchrnul(text, '/'), ':');
    return strchrnul(text, ':');
}

static int parse_destination(struct arena *arena, const char *text, struct policy_net *out,
                             struct error *err)
{
    if (check_spelling(arena, text, err) < 0 || expect_host(text, err) < 0)
        return error_result(err);

    const char *ports = find_ports(text);
    const char *written = arena_strndup(arena, text, (size_t)(ports - text));
    const char *host = written[0] == '[' ? unbracket(arena, written) : written;

    if (!host)
        return error_set(err, EINVAL,
                         "'%s': brackets go only round an IPv6 address, as in \"[fd00::1]:443\"",
                         text);
    if (net_host_parse(arena, host, ports, out, err) < 0)
        return error_result(err);
    if (ports[0] == '\0')
        return 0;
    return parse_ports(ports + 1,
                       arena_printf(arena, "write %s:443 or %s:8000-8100, or %s for every port",
                                    written, written, written),
                       out, err);
}

static int parse_socket(const char *path, struct policy_net *out, struct error *err)
{
    if (path[0] == '\0' || strcmp(path, "@") == 0)
        return error_set(err, EINVAL, "'unix:%s' names no socket; write unix:/run/app.sock", path);
    out->kind = POLICY_NET_UNIX;
    out->name = path;
    return 0;
}

int net_entry_parse(struct arena *arena, const char *text, struct policy_net *out,
                    struct error *err)
{
    struct policy_net entry = { .written = arena_strdup(arena, text),
                                .port_low = 1,
                                .port_high = UINT16_MAX };
    const int result = text_starts_with(text, UNIX_PREFIX)
                           ? parse_socket(entry.written + strlen(UNIX_PREFIX), &entry, err)
                           : parse_destination(arena, text, &entry, err);

    if (result == 0)
        *out = entry;
    return result;
}

int net_entry_parse_listen(struct arena *arena, const char *text, struct policy_net *out,
                           struct error *err)
{
    struct policy_net entry = { .kind = POLICY_NET_PORT, .written = arena_strdup(arena, text) };

    if (parse_ports(text, "list ports with no address, as in [3000, 8000-8100]", &entry, err) < 0)
        return error_result(err);
    *out = entry;
    return 0;
}
