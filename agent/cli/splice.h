/* agent/cli/splice.h: add a hook to the text of an OCI config.json. */
#pragma once

struct arena;
struct error;

/* Makes `hook`, a JSON object, the last createRuntime hook, unless it is among them already. Every
 * other byte stays, since cJSON would round the 64-bit numbers of limits and seccomp rules. */
int splice_hook(struct arena *arena, const char *config, const char *hook, const char **out,
                struct error *err);
