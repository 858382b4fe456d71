/* policy/load/json_pairs.h: respell the one escape of JSON's that YAML lacks. */
#pragma once
#include <stddef.h>

struct arena;

/* JSON spells a character past U+FFFF as two halves, \ud83d\ude00, where YAML has \U0001f600.
 * Returns `bytes` itself unless they are JSON with such a pair. Lines stay where they are. */
const char *json_pairs_join(struct arena *arena, const char *bytes, size_t *size);
