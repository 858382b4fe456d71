/* policy/load/spelling.h: catch slips that would leave a rule matching nothing, with no one the
 * wiser.
 *
 * A backslash before a character says that it is meant. Messages have no position. */
#pragma once

struct error;

/* Invisible characters, stray or curly quotes, and spaces at either end. */
int spelling_check(const char *text, struct error *err);

/* Those, and several paths in one entry, and the habits of other tools. */
int spelling_check_path(const char *text, struct error *err);

/* What is wrong only in a program's bare name: arguments, or several names. */
int spelling_check_program(const char *text, struct error *err);
