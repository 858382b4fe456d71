/* agent/cli/print.h: print text that may hold hostile bytes. */
#pragma once
#include <stdio.h>

struct arena;

#define PRINT_PREFIX "picket: "

/* Each line of `text`, made safe for a terminal, between `prefix` and `newline`. */
char *print_render(struct arena *arena, const char *prefix, const char *text, const char *newline);

/* Prints one line, made safe for a terminal. */
void print_line(FILE *out, const char *fmt, ...) __attribute__((format(printf, 2, 3)));

/* Both print to stderr and return `status`. A policy's error starts with its position instead of
 * our name, so that an editor can jump to it. */
int print_failure(int status, const char *text);
int print_policy_failure(int status, const char *text);
