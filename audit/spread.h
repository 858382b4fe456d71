/* audit/spread.h: spread texts over slots, by FNV-1a. Only for tables where a collision is cheap.
 */
#pragma once
#include <stdint.h>

#define SPREAD_START UINT32_C(2166136261)
#define SPREAD_PRIME UINT32_C(16777619)

/* Accepts NULL. */
static inline uint32_t spread_text(uint32_t hash, const char *text)
{
    for (; text && *text; text++)
        hash = (hash ^ (unsigned char)*text) * SPREAD_PRIME;
    return hash;
}
