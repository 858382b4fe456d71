/* agent/hook/ask.h: put one request to a picketd that is running. None is ever started. */
#pragma once
#include "protocol/channel.h"

struct site;

/* The reply may be a `failure`. */
int ask_picketd(struct arena *arena, const struct site *site, Message *request, Message **out,
                struct error *err);

/* Fails too if picketd does not serve this caller. */
int ask_coverage(struct arena *arena, const struct site *site, const Coverage **out,
                 struct error *err);
