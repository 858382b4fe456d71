/* policy/quantity.h: read durations, sizes and counts. Messages show the fix, and no position. */
#pragma once
#include <stdint.h>

struct error;

/* Such as 90 (seconds), 500ms, 1.5m or 1h30m. Never 0. */
int quantity_parse_duration(const char *text, uint64_t *out_ms, struct error *err);

/* Such as 512m, 512MB, 1.5g or 2Gi, all in powers of 1024; a bare number is bytes. */
int quantity_parse_memory(const char *text, uint64_t *out_bytes, struct error *err);

/* Cores, such as 2 or 0.5, or thousandths of one, such as 500m. */
int quantity_parse_cpu(const char *text, uint32_t *out_milli, struct error *err);

/* A whole number of processes and threads. */
int quantity_parse_pids(const char *text, uint32_t *out, struct error *err);
