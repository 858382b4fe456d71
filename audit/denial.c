/* audit/denial.c: the event for a denial that the kernel recorded. */
#include "audit/denial.h"

#include <arpa/inet.h>
#include <string.h>

#include "base/arena.h"
#include "base/clock.h"

enum target_form { TARGET_PATH, TARGET_ENDPOINT, TARGET_UNIX, TARGET_PROCESS, TARGET_SOCKET_TYPE };

static const struct op {
    const char *name;
    enum event_kind kind;
    enum target_form form;
} ops[DENIAL_OPS] = {
    [DENIAL_READ] = { "read", EVENT_FILE, TARGET_PATH },
    [DENIAL_WRITE] = { "write", EVENT_FILE, TARGET_PATH },
    [DENIAL_CREATE] = { "create", EVENT_FILE, TARGET_PATH },
    [DENIAL_DELETE] = { "delete", EVENT_FILE, TARGET_PATH },
    [DENIAL_RENAME] = { "rename", EVENT_FILE, TARGET_PATH },
    [DENIAL_LINK] = { "link", EVENT_FILE, TARGET_PATH },
    [DENIAL_SETATTR] = { "setattr", EVENT_FILE, TARGET_PATH },
    [DENIAL_EXEC] = { "exec", EVENT_EXEC, TARGET_PATH },
    [DENIAL_MAP] = { "map", EVENT_EXEC, TARGET_PATH },
    [DENIAL_CONNECT] = { "connect", EVENT_NET, TARGET_ENDPOINT },
    [DENIAL_SEND] = { "send", EVENT_NET, TARGET_ENDPOINT },
    [DENIAL_LISTEN] = { "listen", EVENT_NET, TARGET_ENDPOINT },
    [DENIAL_SOCKET] = { "socket", EVENT_NET, TARGET_SOCKET_TYPE },
    [DENIAL_CONNECT_UNIX] = { "connect", EVENT_NET, TARGET_UNIX },
    [DENIAL_SEND_UNIX] = { "send", EVENT_NET, TARGET_UNIX },
    [DENIAL_MOUNT] = { "mount", EVENT_PRIVILEGE, TARGET_PATH },
    [DENIAL_CHROOT] = { "chroot", EVENT_PRIVILEGE, TARGET_PATH },
    [DENIAL_SIGNAL] = { "signal", EVENT_PRIVILEGE, TARGET_PROCESS },
    [DENIAL_TRACE] = { "trace", EVENT_PRIVILEGE, TARGET_PROCESS },
};

static const char *const reasons[DENIAL_CAUSES] = {
    [CAUSE_NOT_LISTED] = "exec.allow",     [CAUSE_TOO_LONG] = "path-too-long",
    [CAUSE_UNNAMEABLE] = "unnameable",     [CAUSE_MEMFD] = "memfd",
    [CAUSE_GAINS_RIGHTS] = "gains-rights", [CAUSE_MOVES_RULES] = "moves-rules",
    [CAUSE_SYMLINK] = "symlink-over-rule", [CAUSE_OUTSIDE_SOCKET] = "outside-socket",
    [CAUSE_SOCKET_TYPE] = "socket-type",   [CAUSE_NO_MEMORY] = "no-memory",
    [CAUSE_SOCKET_FAMILY] = "socket-type",
};

static const char *endpoint_text(struct arena *arena, const struct endpoint *endpoint)
{
    struct in6_addr address;
    char text[INET6_ADDRSTRLEN];

    memcpy(&address, endpoint->address_be, sizeof(address));
    if (IN6_IS_ADDR_V4MAPPED(&address))
        return arena_printf(arena, "%s:%u",
                            inet_ntop(AF_INET, &endpoint->address_be[3], text, sizeof(text)),
                            ntohs(endpoint->port_be));
    return arena_printf(arena, "[%s]:%u", inet_ntop(AF_INET6, &address, text, sizeof(text)),
                        ntohs(endpoint->port_be));
}

static const char *target_text(struct arena *arena, const struct attempt *attempt, const char *text)
{
    switch (ops[attempt->op].form) {
    case TARGET_ENDPOINT:
        return endpoint_text(arena, &attempt->endpoint);
    case TARGET_UNIX:
        return arena_printf(arena, "unix:%s", text);
    case TARGET_PROCESS:
        return arena_printf(arena, "pid:%u", attempt->detail);
    case TARGET_SOCKET_TYPE:
        if (attempt->cause == CAUSE_SOCKET_FAMILY)
            return arena_printf(arena, "family %u", attempt->detail);
        return arena_printf(arena, "type %u, protocol %u", attempt->detail >> 16,
                            attempt->detail & UINT16_MAX);
    default:
        return attempt->cause == CAUSE_TOO_LONG && attempt->to_length == 0
                   ? arena_printf(arena, "...%s", text)
                   : text;
    }
}

static const char *exe_text(struct arena *arena, const struct exe_text *exe)
{
    if (exe->start >= exe->end || exe->end > EXE_MAX)
        return NULL;
    return arena_printf(arena, "%s%.*s", exe->bytes[exe->start] == '/' ? "" : ".../",
                        (int)(exe->end - exe->start), exe->bytes + exe->start);
}

struct audit_event denial_event(struct arena *arena, const struct denial *record,
                                const char *target, const char *to)
{
    const struct attempt *attempt = &record->attempt;

    return (struct audit_event){
        .time_ns = record->time_ns
                       ? clock_ns(CLOCK_REALTIME) - (clock_ns(CLOCK_BOOTTIME) - record->time_ns)
                       : 0,
        .kind = ops[attempt->op].kind,
        .op = ops[attempt->op].name,
        .verdict = attempt->cause >= CAUSE_ALLOWED    ? EVENT_ALLOWED
                   : attempt->traits & ATTEMPT_SPARED ? EVENT_WOULD_DENY
                                                      : EVENT_DENIED,
        .target = target_text(arena, attempt, target),
        .to = to[0] ? to : NULL,
        .reason = reasons[attempt->cause],
        .pid = attempt->pid,
        .ppid = record->ppid,
        .has_uid = attempt->pid != 0,
        .uid = record->uid,
        .exe = exe_text(arena, &record->exe),
    };
}
