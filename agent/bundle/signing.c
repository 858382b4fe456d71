/* agent/bundle/signing.c: `picket bundle keygen` and `sign`, which hold a secret key. */
#include <fcntl.h>
#include <inttypes.h>
#include <string.h>
#include <sys/prctl.h>
#include <sys/ttydefaults.h>

#include "agent/bundle/command.h"
#include "agent/bundle/files.h"
#include "base/arena.h"
#include "base/scope.h"
#include "base/text.h"
#include "bundle/shelf.h"
#include "bundle/signature.h"
#include "bundle/verdict.h"

enum { SECRET_MODE = 0600, PUBLIC_MODE = 0644 };

static int ask(struct arena *arena, const char *prompt, char **out, struct error *err)
{
    SCOPED(scope_close) const int terminal_fd = open("/dev/tty", O_RDWR | O_CLOEXEC);
    const char *typed = terminal_fd >= 0 ? getpass(prompt) : NULL;

    if (!typed)
        return error_set(err, ENOTTY,
                         "there is no terminal to ask for a passphrase on; give --passphrase-file");
    /* getpass() turns the terminal's signals off, so this arrives as text. */
    if (strchr(typed, CINTR))
        return error_set(err, EINTR, "interrupted");
    *out = arena_strdup(arena, typed);
    return 0;
}

static int get_passphrase(struct arena *arena, const struct command_options *options, char **out,
                          struct error *err)
{
    ProtobufCBinaryData file;

    if (!options->passphrase_file)
        return ask(arena, "Passphrase: ", out, err);
    if (files_read(arena, options->passphrase_file, MINISIGN_MAX_FILE, &file, err) < 0)
        return error_result(err);
    *out = minisign_take_line(&(char *){ (char *)file.data });
    return 0;
}

static int protect(struct arena *arena, const struct command_options *options,
                   struct secret_key *key, struct error *err)
{
    char *passphrase = NULL, *again = NULL;

    if (get_passphrase(arena, options, &passphrase, err) < 0)
        return err->code == ENOTTY ? error_set(err, ENOTTY, "%s, or --no-passphrase",
                                               arena_strdup(arena, err->text))
                                   : error_result(err);
    if (!passphrase[0])
        return error_set(err, EINVAL, "the passphrase is empty; give one, or --no-passphrase");
    if (!options->passphrase_file && ask(arena, "Passphrase, again: ", &again, err) < 0)
        return error_result(err);
    if (again && strcmp(passphrase, again) != 0)
        return error_set(err, EINVAL, "the two passphrases differ");
    return secret_key_lock(key, passphrase, err);
}

int command_keygen(struct arena *arena, const struct command_options *options, struct error *err)
{
    SCOPED(secret_key_wipe) struct secret_key key = { 0 };
    const char *secret_path = arena_printf(arena, "%s.key", options->operand);
    const char *public_path = arena_printf(arena, "%s.pub", options->operand);
    const char *taken = access(secret_path, F_OK) == 0   ? secret_path
                        : access(public_path, F_OK) == 0 ? public_path
                                                         : NULL;

    if (taken)
        return error_set(err, EEXIST, "%s exists; choose another name, or remove it", taken);
    prctl(PR_SET_DUMPABLE, 0);
    secret_key_generate(&key);

    const struct minisign_public public = secret_key_public(&key);

    if ((!options->no_passphrase && protect(arena, options, &key, err) < 0) ||
        files_create(secret_path, secret_key_format(arena, &key), SECRET_MODE, err) < 0)
        return error_result(err);
    if (files_create(public_path, minisign_format_public(arena, &public), PUBLIC_MODE, err) < 0) {
        unlink(secret_path);
        return error_result(err);
    }
    printf("wrote the key %s: keep %s secret, and give %s to the hosts\n",
           minisign_show_id(arena, public.id), text_for_terminal(arena, secret_path),
           text_for_terminal(arena, public_path));
    return 0;
}

static int open_key(struct arena *arena, const struct command_options *options,
                    struct secret_key *out, struct error *err)
{
    const char *path = options->keys.items[0];
    ProtobufCBinaryData file;
    char *passphrase = NULL;

    /* Any other message would repeat it. */
    if (text_starts_with(path, MINISIGN_COMMENT) || secret_key_parse(path, out, err) == 0)
        return error_set(err, EINVAL,
                         "--key takes a file, since others can see a command line; - is stdin");
    if (files_read(arena, path, MINISIGN_MAX_FILE, &file, err) < 0)
        return error_result(err);
    if (secret_key_parse((char *)file.data, out, err) < 0 ||
        (secret_key_is_locked(out) && (get_passphrase(arena, options, &passphrase, err) < 0 ||
                                       secret_key_unlock(out, passphrase, err) < 0)))
        return error_within(err, "%s", path);
    return 0;
}

int command_sign(struct arena *arena, const struct command_options *options, struct error *err)
{
    SCOPED(secret_key_wipe) struct secret_key key = { 0 };
    const char *path =
        options->output ?: arena_printf(arena, "%s" SIGNATURE_ENDING, options->operand);
    ProtobufCBinaryData archive;
    struct verdict verdict;

    prctl(PR_SET_DUMPABLE, 0);
    if (files_read(arena, options->operand, SHELF_MAX_MIB << 20, &archive, err) < 0)
        return error_result(err);
    verdict_reach_unsigned(arena, archive, &verdict);
    if (verdict.reason)
        return error_set(err, EINVAL, "hosts would refuse %s: %s", options->operand,
                         verdict.problem.text);
    if (open_key(arena, options, &key, err) < 0)
        return error_result(err);

    const char *what = arena_printf(arena, "%s version %" PRIu64, verdict.name, verdict.version);
    const char *text =
        signature_make(arena, &key, archive, arena_printf(arena, "Picket bundle %s", what));

    if (files_replace(path, text, strlen(text), err) < 0)
        return error_result(err);
    printf("wrote %s: %s, signed by the key %s\n", text_for_terminal(arena, path), what,
           minisign_show_id(arena, key.core.id));
    return 0;
}
