/* agent/bundle/command.c: read the command line of `picket bundle`, and hand over. */
#include "agent/bundle/command.h"

#include <getopt.h>
#include <string.h>

#include "base/arena.h"
#include "base/error.h"
#include "base/scope.h"
#include "base/text.h"

#define AT(member) offsetof(struct command_options, member)

enum { KEYGEN = 1 << 0, BUILD = 1 << 1, SIGN = 1 << 2, VERIFY = 1 << 3 };
enum { STATUS_USAGE = 2, HELP_COLUMN = 22, FIRST_LONG = 256 };

static const struct command {
    const char *name, *operands;
    unsigned scope;
    int (*perform)(struct arena *arena, const struct command_options *options, struct error *err);
    const char *summary, *details;
} commands[] = {
    { "keygen", "NAME", KEYGEN, command_keygen, "Make a pair of keys, NAME.key and NAME.pub",
      "They are in minisign's format, and replace no file. Exits 0 if they were written, else 1." },
    { "build", "DIRECTORY", BUILD, command_build, "Check a bundle's policies, and pack them",
      "DIRECTORY holds the manifest, bundle.yaml. Exits 0 if the archive was written, else 1." },
    { "sign", "--key FILE ARCHIVE", SIGN, command_sign, "Check an archive, and sign it",
      "Publish the signature beside it. Exits 0 if that was written, else 1." },
    { "verify", "--key KEY ARCHIVE", VERIFY, command_verify,
      "Check a signed archive as a host would, and say what it holds",
      "Exits 0 if a host with no later version would take it, else 1." },
};

static const struct row {
    const char *name, *value;
    unsigned scopes;
    size_t offset;
    const char *help;
} rows[] = {
    { "-o", "FILE", BUILD, AT(output),
      "the archive to write (default: NAME.tar, after the manifest)" },
    { "-o", "FILE", SIGN, AT(output), "the signature to write (default: ARCHIVE.minisig)" },
    { "--key", "FILE", SIGN, AT(keys), "the secret key" },
    { "--key", "KEY", VERIFY, AT(keys), "a public key, or a file that holds it; may be repeated" },
    { "--passphrase-file", "FILE", KEYGEN | SIGN, AT(passphrase_file),
      "read the passphrase from FILE, and not the terminal; - is stdin" },
    { "--no-passphrase", NULL, KEYGEN, AT(no_passphrase), "leave the secret key unprotected" },
    { "--signature", "FILE", VERIFY, AT(signature), "the signature (default: ARCHIVE.minisig)" },
    { "--name", "NAME", VERIFY, AT(name), "the name that the bundle must have" },
    { "--json", NULL, VERIFY, AT(json), "print one JSON object" },
    { "--help", NULL, ~0U, AT(help), "print this help" },
};

static void print_overview(FILE *out)
{
    fputs("Usage: picket bundle COMMAND [OPTIONS]\n\n"
          "Build, sign and verify the bundles that hosts poll for.\n\nCommands:\n",
          out);
    for (const struct command *command = commands; command < commands + COUNT_OF(commands);
         command++)
        fprintf(out, "  bundle %-9s %s\n", command->name, command->summary);
    fputs("\n`picket bundle COMMAND --help` lists its options.\n", out);
}

static void print_help(const struct command *command)
{
    printf("Usage: picket bundle %s [OPTIONS] %s\n\n%s.\n%s\n\nOptions:\n", command->name,
           command->operands, command->summary, command->details);
    for (const struct row *row = rows; row < rows + COUNT_OF(rows); row++)
        if (row->scopes & command->scope)
            printf("  %s %-*s %s\n", row->name, HELP_COLUMN - (int)strlen(row->name),
                   row->value ?: "", row->help);
}

static const struct row *find_row(unsigned scope, int code)
{
    if (code >= FIRST_LONG)
        return &rows[code - FIRST_LONG];
    for (const struct row *row = rows; row < rows + COUNT_OF(rows); row++)
        if ((row->scopes & scope) && strcmp(row->name, code == 'h' ? "--help" : "-o") == 0)
            return row;
    return NULL;
}

static int store(struct arena *arena, unsigned scope, const struct row *row,
                 struct command_options *out, struct error *err)
{
    void *at = (char *)out + row->offset;
    const bool is_key = row->offset == AT(keys);

    if (!row->value) {
        *(bool *)at = true;
        return 0;
    }
    if (!optarg || !optarg[0])
        return error_set(err, EINVAL, "%s needs a value: %s %s", row->name, row->name, row->value);
    if (is_key ? scope == SIGN && out->keys.count > 0 : *(const char **)at != NULL)
        return error_set(err, EINVAL, "%s is given twice", row->name);
    if (is_key)
        ARENA_APPEND(arena, out->keys.items, out->keys.count, optarg);
    else
        *(const char **)at = optarg;
    return 0;
}

static int parse(struct arena *arena, unsigned scope, int argc, char **argv,
                 struct command_options *out, struct error *err)
{
    struct option known[COUNT_OF(rows) + 1] = { 0 }, *next = known;
    const char *letters = find_row(scope, 'o') ? ":ho:" : ":h";

    for (int i = 0; i < (int)COUNT_OF(rows); i++)
        if ((rows[i].scopes & scope) && text_starts_with(rows[i].name, "--"))
            *next++ =
                (struct option){ rows[i].name + 2, rows[i].value != NULL, NULL, FIRST_LONG + i };
    for (int code; (code = getopt_long(argc, argv, letters, known, NULL)) != -1;) {
        const struct row *row = code == '?' ? NULL : find_row(scope, code == ':' ? optopt : code);

        if (!row && optopt > 0 && optopt < FIRST_LONG)
            return error_set(err, EINVAL, "unknown option '-%c'", optopt);
        if (!row)
            return error_set(err, EINVAL, "unknown option '%s'", argv[optind - 1]);
        if (store(arena, scope, row, out, err) < 0)
            return error_result(err);
    }
    if (out->help)
        return 0;
    if (argc - optind != 1 || !argv[optind][0])
        return error_set(err, EINVAL, "too %s arguments", argc - optind > 1 ? "many" : "few");
    if ((scope & (SIGN | VERIFY)) && out->keys.count == 0)
        return error_set(err, EINVAL, "--key is missing");
    if (out->no_passphrase && out->passphrase_file)
        return error_set(err, EINVAL, "give --no-passphrase or --passphrase-file, not both");
    out->operand = argv[optind];
    return 0;
}

/* A mistake in a file starts with its position instead of our name, for an editor to jump to. */
static void print_failure(struct arena *arena, const char *text)
{
    const char *space = strchrnul(text, ' ');
    const bool has_position = space - text > 2 && space[-1] == ':' &&
                              strchr("0123456789", space[-2]) && strchr(text, ':') < space - 1;

    fprintf(stderr, "%s%s\n", has_position ? "" : "picket: ", text_for_terminal(arena, text));
}

static int perform(struct arena *arena, const struct command *command, int argc, char **argv)
{
    struct command_options options = { 0 };
    struct error err;

    if (parse(arena, command->scope, argc, argv, &options, &err) < 0) {
        print_failure(arena, err.text);
        fprintf(stderr, "picket: usage: picket bundle %s [OPTIONS] %s; see --help\n", command->name,
                command->operands);
        return STATUS_USAGE;
    }
    if (options.help) {
        print_help(command);
    } else if (command->perform(arena, &options, &err) < 0) {
        print_failure(arena, err.text);
        return EXIT_FAILURE;
    }
    if (fflush(stdout) == 0 && !ferror(stdout))
        return EXIT_SUCCESS;
    print_failure(arena, "cannot write to stdout");
    return STATUS_USAGE;
}

int command_run(int argc, char **argv)
{
    SCOPED(arena_release) struct arena arena = { 0 };

    if (argc == 0 || strcmp(argv[0], "--help") == 0 || strcmp(argv[0], "-h") == 0) {
        print_overview(argc ? stdout : stderr);
        return argc ? EXIT_SUCCESS : STATUS_USAGE;
    }
    for (size_t i = 0; i < COUNT_OF(commands); i++)
        if (strcmp(argv[0], commands[i].name) == 0)
            return perform(&arena, &commands[i], argc, argv);
    print_failure(
        &arena,
        arena_printf(&arena, "unknown command 'bundle %s'; see `picket bundle --help`", argv[0]));
    return STATUS_USAGE;
}
