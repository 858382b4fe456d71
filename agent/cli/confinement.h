/* agent/cli/confinement.h: say what an attach or a reload has put in force. */
#pragma once
#include "agent/cli/print.h"
#include "protocol/messages.pb-c.h"

static inline void print_confinement(const char *subject, const Started *started)
{
    for (size_t i = 0; i < started->n_weaker; i++)
        print_line(stderr, PRINT_PREFIX "weaker: %s", started->weaker[i]);
    for (size_t i = 0; i < started->n_warnings; i++)
        print_line(stderr, PRINT_PREFIX "warning: %s", started->warnings[i]);
    print_line(stdout, "%s is under the policy %s (sandbox %s, %s engine)", subject,
               started->policy, started->sandbox, started->engine);
}
