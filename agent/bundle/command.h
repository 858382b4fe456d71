/* agent/bundle/command.h: the commands of `picket bundle`. */
#pragma once
#include <stdbool.h>

#include "policy/policy.h"

/* A text that was not given is NULL. */
struct command_options {
    const char *operand, *output, *passphrase_file, *signature, *name;
    struct policy_words keys;
    bool no_passphrase, json, help;
};

/* `argv` starts with the command's name. Returns the exit status. */
int command_run(int argc, char **argv);

int command_keygen(struct arena *arena, const struct command_options *options, struct error *err);
int command_build(struct arena *arena, const struct command_options *options, struct error *err);
int command_sign(struct arena *arena, const struct command_options *options, struct error *err);
int command_verify(struct arena *arena, const struct command_options *options, struct error *err);
