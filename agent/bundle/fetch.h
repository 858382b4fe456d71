/* agent/bundle/fetch.h: ask the server whether the bundle has changed, and get it if so. */
#pragma once
#include "protocol/bundle.pb-c.h"

struct arena;

/* One request if nothing has changed. No problem that it reports repeats a URL or a reply's text.
 */
BundleFetched *fetch_bundle(struct arena *arena, const BundleFetch *job);
