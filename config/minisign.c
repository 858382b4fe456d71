/* config/minisign.c: the lines that minisign's files are made of, and its public keys. */
#include "config/minisign.h"

#include <endian.h>
#include <inttypes.h>
#include <sodium/utils.h>
#include <string.h>

#include "base/arena.h"
#include "base/error.h"
#include "base/scope.h"
#include "base/text.h"

#define BYTE_ORDER_MARK "\xef\xbb\xbf"

char *minisign_take_line(char **text)
{
    char *line = strsep(text, "\n");

    if (!line)
        return (char *)"";
    line[strcspn(line, "\r")] = '\0';
    return line;
}

char *minisign_take_first(char **text)
{
    if (text_starts_with(*text, BYTE_ORDER_MARK))
        *text += strlen(BYTE_ORDER_MARK);
    *text += strspn(*text, " \t\r\n");

    char *line = minisign_take_line(text);

    return text_starts_with(line, MINISIGN_COMMENT) ? minisign_take_line(text) : line;
}

bool minisign_decode(const char *line, void *out, size_t size)
{
    size_t length = 0;

    return sodium_base642bin(out, size, line, strlen(line), " \t", &length, NULL,
                             sodium_base64_VARIANT_ORIGINAL) == 0 &&
           length == size;
}

char *minisign_encode(struct arena *arena, const void *bytes, size_t size)
{
    const size_t room = sodium_base64_encoded_len(size, sodium_base64_VARIANT_ORIGINAL);

    return sodium_bin2base64(arena_alloc(arena, room), room, bytes, size,
                             sodium_base64_VARIANT_ORIGINAL);
}

char *minisign_show_id(struct arena *arena, const uint8_t id[MINISIGN_ID_BYTES])
{
    uint64_t id_le;

    memcpy(&id_le, id, sizeof(id_le));
    return arena_printf(arena, "%" PRIX64, le64toh(id_le));
}

int minisign_parse_public(const char *text, struct minisign_public *out, struct error *err)
{
    SCOPED(arena_release) struct arena scratch = { 0 };
    char *rest = arena_strdup(&scratch, text);
    struct minisign_public key;

    if (!minisign_decode(minisign_take_first(&rest), &key, sizeof(key)) ||
        memcmp(key.algorithm, MINISIGN_ALGORITHM, MINISIGN_TAG_BYTES) != 0)
        return error_set(
            err, EINVAL, "%s",
            strstr(text, "secret key")
                ? "this is a secret key; keep it off the hosts, and give the .pub file"
                : "this is no public key in minisign's format; give the .pub file that "
                  "`picket bundle keygen` wrote, unchanged");
    if (rest && rest[strspn(rest, " \t\r\n")])
        return error_set(err, EINVAL, "something follows the key; give each key a file of its own");
    *out = key;
    return 0;
}

char *minisign_format_public(struct arena *arena, const struct minisign_public *key)
{
    return arena_printf(arena, MINISIGN_COMMENT "minisign public key %s\n%s\n",
                        minisign_show_id(arena, key->id),
                        minisign_encode(arena, key, sizeof(*key)));
}
