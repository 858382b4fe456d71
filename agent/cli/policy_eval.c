/* agent/cli/policy_eval.c: `picket policy eval`, which judges one JSON context a line. */
#include <utf8proc.h>

#include "agent/cli/caller.h"
#include "agent/cli/commands.h"
#include "agent/cli/options.h"
#include "agent/cli/print.h"
#include "base/arena.h"
#include "base/error.h"
#include "base/scope.h"
#include "base/text.h"
#include "policy/screen.h"

/* One more than the limit, so that a longer line is still seen to be too long. */
enum { LINE_BYTES = (SCREEN_MAX_CONTEXT_MIB << 20) + 1 };

/* Drops what does not fit, and the newline. Returns false at the end of the input. */
static bool read_line(char *line, size_t *out_size)
{
    size_t size = 0;
    int byte;

    while ((byte = getchar_unlocked()) != EOF && byte != '\n')
        if (size < LINE_BYTES)
            line[size++] = (char)byte;
    *out_size = size;
    return !ferror(stdin) && (byte != EOF || size > 0);
}

/* In printable ASCII alone, so that a file's words cannot act on a terminal or break the line. */
static void print_string(struct arena *arena, const char *bytes)
{
    utf8proc_int32_t c = 0;

    putchar('"');
    for (const char *at = text_to_utf8(arena, bytes); *at;) {
        at += utf8proc_iterate((const utf8proc_uint8_t *)at, -1, &c);
        if (c == '"' || c == '\\')
            printf("\\%c", c);
        else if (c >= ' ' && c <= '~')
            putchar(c);
        else if (c <= 0xffff)
            printf("\\u%04x", (unsigned)c);
        else
            printf("\\u%04x\\u%04x", 0xd800U + ((c - 0x10000) >> 10), 0xdc00U + (c & 0x3ff));
    }
    putchar('"');
}

static void print_decision(struct arena *arena, const struct screen_decision *decision)
{
    printf("{\"allowed\":%s,\"action\":\"%s\",\"rule\":", decision->allowed ? "true" : "false",
           decision->action);
    if (decision->rule)
        print_string(arena, decision->rule);
    else
        fputs("null", stdout);
    fputs(",\"reason\":", stdout);
    print_string(arena, decision->reason);
    puts("}");
}

/* Answers even a line that is no context, so that answers stay in step. Returns whether it is one.
 */
static bool answer(const struct policy *policy, const char *line, size_t size, size_t number)
{
    SCOPED(arena_release) struct arena arena = { 0 };
    struct screen_decision decision = { .action = "deny" };
    struct error err;
    const bool is_context = screen_json(&arena, policy, line, size, &decision, &err) == 0;

    if (!is_context) {
        decision.reason = arena_printf(&arena, "Not judged: %s", err.text);
        print_line(stderr, PRINT_PREFIX "line %zu: %s; give one JSON object a line", number,
                   err.text);
    }
    print_decision(&arena, &decision);
    return is_context;
}

static void print_warnings(struct arena *arena, const struct policy *policy)
{
    for (size_t i = 0; i < policy->note_count; i++)
        if (policy->notes[i].is_warning)
            print_line(stderr, PRINT_PREFIX "warning: %s: %s",
                       policy_origin_text(arena, &policy->notes[i].origin), policy->notes[i].text);
    if (!policy->screen)
        print_line(stderr, PRINT_PREFIX "warning: the policy has no rules, so every context is "
                                        "allowed; for files and hosts use `picket policy explain`");
}

int command_policy_eval(struct arena *arena, const struct options *options)
{
    char *line = arena_alloc(arena, LINE_BYTES);
    struct caller caller;
    struct policy policy;
    struct error err;
    int status = 0;

    if (!options->policy)
        return print_failure(STATUS_USAGE, "policy eval needs a policy; name it with -p FILE");
    if (caller_find(arena, options, &caller, &err) < 0)
        return print_failure(STATUS_USAGE, err.text);
    if (caller_load_policy(arena, &caller, options, options->policy, &policy, &err) < 0)
        return print_policy_failure(STATUS_USAGE, err.text);
    print_warnings(arena, &policy);
    for (size_t size = 0, number = 1; read_line(line, &size); number++) {
        if (!answer(&policy, line, size, number))
            status = STATUS_NO;
        if (fflush(stdout) != 0)
            return print_failure(STATUS_USAGE, arena_printf(arena, "cannot write a decision: %m"));
    }
    return ferror(stdin)
               ? print_failure(STATUS_USAGE, arena_printf(arena, "cannot read a context: %m"))
               : status;
}
