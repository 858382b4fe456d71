/* sandbox/match.h: which entry of the host's `containers` a container falls under. */
#pragma once
#include "sandbox/config.pb-c.h"

enum match_result {
    MATCH_NONE,
    MATCH_FOUND,
    MATCH_UNSURE, /* the entry asks about something that the container's runtime does not tell */
};

/* The first entry that matches or might; `*out` is set unless there is none. */
enum match_result match_container(const HostConfig *config, const Target *target,
                                  const ContainerRule **out);

/* Tells apart two configurations whose `containers` or their policies differ. */
uint64_t match_fingerprint(const HostConfig *config);
