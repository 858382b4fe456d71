/* audit/checkpoint.c: a signed statement of what the log held. */
#include "audit/checkpoint.h"

#include <fcntl.h>
#include <inttypes.h>
#include <string.h>

#include "base/arena.h"
#include "base/file.h"
#include "base/json.h"
#include "base/path.h"
#include "base/scope.h"

#define FIELD_START ",\"checkpoint\":"

static const char *statement(struct arena *arena, const struct checkpoint *checkpoint)
{
    return arena_printf(arena, "picket checkpoint 1 %" PRIu64 " %" PRIu64 " %s", checkpoint->first,
                        checkpoint->through, checkpoint->head.hex);
}

void checkpoint_sign(struct checkpoint *checkpoint, const struct key *key)
{
    SCOPED(arena_release) struct arena arena = { 0 };

    checkpoint->key = key->public;
    checkpoint->signature = key_sign(key, statement(&arena, checkpoint));
}

bool checkpoint_is_signed(const struct checkpoint *checkpoint)
{
    SCOPED(arena_release) struct arena arena = { 0 };

    return key_has_signed(&checkpoint->key, statement(&arena, checkpoint), &checkpoint->signature);
}

char *checkpoint_splice(struct arena *arena, const char *json, const struct checkpoint *checkpoint)
{
    return arena_printf(arena,
                        "%.*s" FIELD_START "{\"first\":%" PRIu64 ",\"through\":%" PRIu64
                        ",\"head\":\"%s\",\"key\":\"%s\",\"signature\":\"%s\"}}",
                        (int)strlen(json) - 1, json, checkpoint->first, checkpoint->through,
                        checkpoint->head.hex, checkpoint->key.hex, checkpoint->signature.hex);
}

static bool read_seq(const cJSON *object, const char *name, uint64_t *out)
{
    const double number = json_number(object, name);

    *out = number >= 1 && number < (double)CHAIN_MAX_SEQ ? (uint64_t)number : 0;
    return *out > 0 && (double)*out == number;
}

static bool read_hex(const cJSON *object, const char *name, char *out, size_t digits)
{
    const char *text = json_text(object, name);

    if (!chain_is_hex(text, digits))
        return false;
    memcpy(out, text, digits + 1);
    return true;
}

bool checkpoint_from_object(const char *json, size_t length, struct checkpoint *out)
{
    SCOPED(json_release) cJSON *object = cJSON_ParseWithLength(json, length);
    struct checkpoint found;

    if (!cJSON_IsObject(object) || !read_seq(object, "first", &found.first) ||
        !read_seq(object, "through", &found.through) ||
        !read_hex(object, "head", found.head.hex, CHAIN_DIGITS) ||
        !read_hex(object, "key", found.key.hex, KEY_DIGITS) ||
        !read_hex(object, "signature", found.signature.hex, KEY_SIGNATURE_DIGITS))
        return false;
    *out = found;
    return true;
}

/* No name that a sandbox chose can pass for the field, since its quotes would be escaped. */
bool checkpoint_from_line(const char *line, size_t length, struct checkpoint *out)
{
    if (length < CHAIN_FIELD_BYTES + 2 || length > CHECKPOINT_MAX_LINE)
        return false;

    const char *end = line + length - CHAIN_FIELD_BYTES - 1;
    const char *field = end[-1] == '}'
                            ? memmem(line, (size_t)(end - line), FIELD_START, strlen(FIELD_START))
                            : NULL;

    return field && checkpoint_from_object(field + strlen(FIELD_START),
                                           (size_t)(end - field) - strlen(FIELD_START), out);
}

int checkpoint_load(const char *directory, const char *name, struct checkpoint *out,
                    struct chain_hash *out_hash)
{
    SCOPED(arena_release) struct arena arena = { 0 };
    SCOPED(scope_close)
    const int fd = open(path_join(&arena, directory, name), O_RDONLY | O_NONBLOCK | O_CLOEXEC);
    char *line = NULL;
    const int result = fd < 0 ? -errno : file_read_fd(&arena, fd, CHECKPOINT_MAX_LINE, &line, NULL);

    if (result < 0 || !line)
        return result == -EFBIG ? -EBADMSG : result;

    const size_t length = strcspn(line, "\n");

    return chain_stated(line, length, out_hash) && checkpoint_from_line(line, length, out)
               ? 0
               : -EBADMSG;
}
