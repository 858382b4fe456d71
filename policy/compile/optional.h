/* policy/compile/optional.h: a preset names every place where its tool may be, and most are not
 * there. */
#pragma once

struct draft;

/* Forgets each proposed grant of a tool's preset that is missing, or that would tie with the
 * user's own read_write. */
void optional_prune(struct draft *draft);
