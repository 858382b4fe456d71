/* exporters/metrics_text.h: Prometheus's text format. */
#pragma once
#include <stdint.h>
#include <stdio.h>

void metrics_text_family(FILE *out, const char *name, const char *type, const char *help);

/* A family of one series, with no labels. */
void metrics_text_single(FILE *out, const char *name, const char *type, const char *help,
                         uint64_t value);

/* `labels` are a key, its value of any bytes, and so on until NULL. There is at least one pair. */
void metrics_text_series(FILE *out, const char *name, const char *const *labels, uint64_t value);
