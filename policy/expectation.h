/* policy/expectation.h: the verdicts that a policy's `tests` expect of it. */
#pragma once
#include "policy/explain.h"

struct policy_test {
    enum explain_op op;
    const char *written;
    const char *target; /* as policy_explain() takes it, with any path absolute */
    bool expects_allow;
    struct policy_origin origin;
};

/* In the order read, those of extended files among them. */
struct policy_tests {
    struct policy_test *items;
    size_t count;
};
