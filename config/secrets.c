/* config/secrets.c: read the files that a key names, and keep secrets out of messages. */
#include "config/secrets.h"

#include <ctype.h>
#include <fcntl.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

#include "base/arena.h"
#include "base/file.h"
#include "base/path.h"
#include "base/text.h"
#include "config/draft.h"
#include "config/trust.h"
#include "policy/origin.h"

#define HEADER_NAME_BYTES "abcdefghijklmnopqrstuvwxyzABCDEFGHIJKLMNOPQRSTUVWXYZ0123456789-_."

enum { MAX_FILE_KIB = 512 };

static char *trim(char *text)
{
    size_t length = strlen(text);

    while (length > 0 && isspace((unsigned char)text[length - 1]))
        text[--length] = '\0';
    return text + strspn(text, " \t\r\n");
}

static bool is_printable(const char *text)
{
    while (isprint((unsigned char)*text))
        text++;
    return *text == '\0';
}

static int take_token(char **out, char *text, struct error *err)
{
    text = trim(text);
    if (!text[0] || !is_printable(text) || strchr(text, ' '))
        return error_set(err, EINVAL,
                         "the file must hold the token alone, on one line, with no 'Bearer' or "
                         "'Splunk' before it");
    *out = text;
    return 0;
}

static int take_headers(struct arena *arena, Exporter *exporter, char *text, struct error *err)
{
    unsigned number = 1;

    for (char *line; (line = strsep(&text, "\n")); number++) {
        line = trim(line);
        if (!line[0] || line[0] == '#')
            continue;

        const size_t length = strspn(line, HEADER_NAME_BYTES);

        if (length == 0 || line[length] != ':' || !line[length + 1] || !is_printable(line))
            return error_set(err, EINVAL, "line %u of the file must be 'Name: value', in ASCII",
                             number);
        ARENA_APPEND(arena, exporter->headers, exporter->n_headers, line);
    }
    return 0;
}

static int take_pem(char **out, char *text, const char *label, struct error *err)
{
    if (!strstr(text, "-----BEGIN ") || !strstr(text, label))
        return error_set(err, EINVAL, "the file must be PEM, with a line that ends '%s'", label);
    if (strstr(text, "BEGIN ENCRYPTED") || strstr(text, "Proc-Type: 4,ENCRYPTED"))
        return error_set(err, EINVAL, "the key has a passphrase; remove it with `openssl pkey`");
    *out = text;
    return 0;
}

static void warn_if_exposed(const struct schema_field *field, const char *path)
{
    Exports *exports = ((struct config_draft *)field->context)->exports;
    struct stat st;

    if (field->slot == SECRET_AUTHORITIES || field->slot == SECRET_CERTIFICATE ||
        field->slot == SECRET_PUBLIC_KEY || stat(path, &st) < 0 ||
        !(st.st_mode & (S_IRGRP | S_IROTH)))
        return;

    const char *shown = text_for_terminal(field->arena, path);
    char *warning = arena_printf(
        field->arena, "users other than root can read the secret in %s; run `chmod 600 %s`", shown,
        shown);

    for (size_t i = 0; i < exports->n_warnings; i++)
        if (strcmp(exports->warnings[i], warning) == 0)
            return;
    ARENA_APPEND(field->arena, exports->warnings, exports->n_warnings, warning);
}

static int read_file(const struct schema_field *field, const char *path, char **out,
                     struct error *err)
{
    char *text = NULL;

    /* With no path, since what was written may be the token itself. */
    if (access(path, F_OK) < 0)
        return error_set(err, errno, "cannot find the file: %m; give its path");
    if (trust_check(path, err) < 0)
        return error_result(err);

    const int result = file_read(field->arena, AT_FDCWD, path, MAX_FILE_KIB << 10, &text, NULL);

    if (result == -EFBIG)
        return error_set(err, EFBIG, "%s passes the limit of %d KiB; shorten it", path,
                         MAX_FILE_KIB);
    if (result < 0)
        return error_set(err, -result, "cannot read %s: %s", path, strerror(-result));
    warn_if_exposed(field, path);
    switch ((enum secret)field->slot) {
    case SECRET_TOKEN:
        return take_token(out, text, err);
    case SECRET_AUTHORITIES:
    case SECRET_CERTIFICATE:
        return take_pem(out, text, "CERTIFICATE-----", err);
    case SECRET_KEY:
        return take_pem(out, text, "PRIVATE KEY-----", err);
    default:
        *out = text;
        return 0;
    }
}

static int blame(const struct schema_field *field, struct error *err)
{
    error_prefix(err, "%s", field->name);
    return origin_blame(&field->value->origin, err);
}

int secrets_read_text(const struct schema_field *field, char **out, struct error *err)
{
    const struct config_draft *draft = field->context;

    if (schema_expect_text(field, err) < 0)
        return error_result(err);
    if (draft->layout &&
        read_file(field, path_join(field->arena, draft->directory, field->value->text), out, err) <
            0)
        return blame(field, err);
    return 0;
}

int secrets_read(const struct schema_field *field, Exporter *exporter, struct error *err)
{
    char *headers = NULL;
    char **const places[] = { [SECRET_TOKEN] = &exporter->token,
                              [SECRET_HEADERS] = &headers,
                              [SECRET_AUTHORITIES] = &exporter->authorities,
                              [SECRET_CERTIFICATE] = &exporter->certificate,
                              [SECRET_KEY] = &exporter->key };

    if (secrets_read_text(field, places[field->slot], err) < 0)
        return error_result(err);
    return headers && take_headers(field->arena, exporter, headers, err) < 0 ? blame(field, err)
                                                                             : 0;
}

int secrets_check_keys(const struct document_node *map, const struct schema_key *keys,
                       struct error *err)
{
    for (size_t i = 0; i < map->count; i++) {
        const struct document_entry *pair = &map->entries[i];
        const struct schema_key *known = keys;

        if (strpbrk(pair->key->text, ":= "))
            return origin_fail(&pair->key->origin, err,
                               "write 'key: value', with a space after the colon, and put a URL in "
                               "quotes");
        while (known->name && strcmp(known->name, pair->key->text) != 0)
            known++;
        if (!known->name && pair->value->kind == DOCUMENT_NULL)
            return origin_fail(&pair->key->origin, err,
                               "this is no key, and has no value; a URL with a comma needs quotes");
    }
    return 0;
}

void secrets_hide_urls(struct arena *arena, const char *file_text, struct error *err)
{
    for (char *at = err->text; (at = strstr(at, "://")); at += strlen("://")) {
        const size_t length = strcspn(at, " '\"");

        if (length > strlen("://...") && strstr(file_text, arena_strndup(arena, at, length)))
            memmove(mempcpy(at, "://...", strlen("://...")), at + length, strlen(at + length) + 1);
    }
}
