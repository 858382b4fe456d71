/* agent/cli/quote.h: spell a sandbox's text so that a policy file takes it for just that text. */
#pragma once

struct arena;

/* The rule for one absolute path, with no wildcard or variable but a leading ~ or $WORKSPACE.
 * Either of those may be NULL. No rule names a path that is not UTF-8. */
char *quote_rule(struct arena *arena, const char *home, const char *workspace, const char *path);

/* A double-quoted YAML string of one line, which is safe in a comment and on a terminal too. */
char *quote_yaml(struct arena *arena, const char *bytes);
