/* policy/diff/tools.c: the MCP tools that a change opens. */
#include "base/arena.h"
#include "policy/diff/wordlist.h"

static void add_all(struct arena *arena, struct wordlist *list, const struct policy_tools *tools,
                    bool denies)
{
    for (const struct policy_tool *tool = tools->items; tool < tools->items + tools->count; tool++)
        wordlist_add(arena, list, tool->pattern, denies,
                     (struct compile_label){ policy_origin_text(arena, &tool->origin),
                                             denies ? "tools.deny" : "tools.allow", tool->pattern,
                                             tool->origin, 0, NULL });
}

static struct wordlist tools_of(struct arena *arena, const struct policy *policy)
{
    struct wordlist list = { 0 };

    if (!policy->has_tools_allow)
        wordlist_add(arena, &list, "*", false,
                     (struct compile_label){ .rule = "default", .reason = "no tools.allow" });
    add_all(arena, &list, &policy->tools_allow, false);
    add_all(arena, &list, &policy->tools_deny, true);
    return list;
}

int tools_compare(struct comparison *comparison, struct error *err)
{
    const struct wordlist from = tools_of(comparison->arena, comparison->from->policy);
    const struct wordlist to = tools_of(comparison->arena, comparison->to->policy);

    return wordlist_compare(comparison, &from, &to,
                            (struct diff_change){ .area = DIFF_REQUESTS, .what = "call" }, err);
}
