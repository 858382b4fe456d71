/* policy/screen/command.c: judge a command line. */
#include "policy/screen.h"

struct screen_decision screen_command(struct arena *arena, const struct policy *policy,
                                      struct policy_words argv)
{
    (void)arena;
    (void)argv;
    if (!policy->screen)
        return (struct screen_decision){ true, "allow", .reason = "The policy has no rules" };
    return (struct screen_decision){ false, "deny", .reason = "This version cannot apply rules" };
}
