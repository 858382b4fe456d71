/* agent/cli/learn/recording.h: read the events that --from names. */
#pragma once

struct error;
struct needs;

/* "-" is stdin. A last line that is cut short counts as a lost event; any other fault is an error
 * that gives its line. */
int recording_read(const char *file, struct needs *needs, struct error *err);
