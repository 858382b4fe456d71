/* engine/points.h: the paths at which a sandbox's view of the host may have to change. */
#pragma once
#include <sys/types.h>

#include "engine/plan.h"

enum point_trait {
    POINT_PRIVATE = 1 << 0,
    POINT_WINDOW = 1 << 1,

    POINT_LINK = 1 << 3,   /* a rule goes through it, so it is kept even in a private directory */
    POINT_CLOSED = 1 << 5, /* to be masked whatever the table says */
    POINT_LOADER = 1 << 6,
    POINT_SHELL = 1 << 7, /* to show only what is granted beneath it */
};

struct point {
    const char *path;
    unsigned traits;
    const char *link_target;
    mode_t mode; /* on the host; 0 if it is not there */
};

/* In the order of path_compare(), each path once. */
struct points {
    struct point *items;
    size_t count;
    bool scan_fell_short;
};

struct points points_collect(struct arena *arena, const struct plan_request *request);

/* Adds the plan's mount steps and Landlock grants. */
void points_lay_out(struct arena *arena, const struct plan_request *request,
                    const struct points *points, Plan *plan);
