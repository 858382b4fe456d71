/* audit/exported.c: find the checkpoints in what a collector has kept.
 *
 * The file may be of any size and need not be JSON as a whole, so only the member's value is
 * parsed. No name that a sandbox chose can pass for the member, since its quotes are escaped. */
#include "audit/exported.h"

#include <ctype.h>
#include <inttypes.h>
#include <string.h>

#include "base/arena.h"
#include "base/error.h"
#include "base/scope.h"

/* A blank stands for any white space. */
static const char opening[] = "\"checkpoint\" : {";

static bool find_opening(FILE *file)
{
    const char *wanted = opening;

    for (int c; *wanted && (c = getc_unlocked(file)) != EOF;) {
        if (*wanted == ' ' && isspace(c))
            continue;
        wanted += *wanted == ' ';
        wanted = c == *wanted ? wanted + 1 : opening + (c == *opening);
    }
    return !*wanted;
}

/* It holds no object, and no text with a brace or a blank in it. */
static bool read_value(FILE *file, struct checkpoint *out)
{
    char text[CHECKPOINT_MAX_LINE] = "{";
    size_t length = 1;
    int c = 0;

    while (c != '}' && length < sizeof(text) && (c = getc_unlocked(file)) != EOF && c != '{')
        if (!isspace(c))
            text[length++] = (char)c;
    return checkpoint_from_object(text, length, out);
}

static int compare(const void *left, const void *right)
{
    const struct exported_claim *a = left, *b = right;

    return (a->through > b->through) - (a->through < b->through)
               ?: strcmp(a->head.hex, b->head.hex);
}

/* An exporter may deliver an event twice. */
static void put_in_order(struct exported *found)
{
    size_t kept = 1;

    qsort(found->claims, found->count, sizeof(*found->claims), compare);
    for (size_t i = 1; i < found->count; i++)
        if (compare(&found->claims[i], &found->claims[kept - 1]) != 0)
            found->claims[kept++] = found->claims[i];
    found->count = kept;
}

int exported_read(struct arena *arena, FILE *file, const struct key_set *only, struct exported *out,
                  struct error *err)
{
    struct exported found = { 0 };
    struct checkpoint checkpoint;
    bool has_others = false;

    while (find_opening(file)) {
        if (!read_value(file, &checkpoint))
            continue;
        if (only && !key_set_has(only, &checkpoint.key)) {
            has_others = true;
            continue;
        }
        if (!checkpoint_is_signed(&checkpoint))
            return error_set(err, EBADMSG, "its checkpoint at %" PRIu64 " has a false signature",
                             checkpoint.through + 1);
        if (found.count == EXPORTED_MAX)
            return error_set(err, EFBIG, "it has more than %d checkpoints; give its later part",
                             EXPORTED_MAX);
        key_set_add(&found.signers, checkpoint.key.hex);
        ARENA_APPEND(arena, found.claims, found.count,
                     (struct exported_claim){ checkpoint.through, checkpoint.head });
    }
    if (ferror(file))
        return error_set(err, errno, "cannot read it: %m");
    if (found.count == 0)
        return error_set(err, ENODATA, "%s",
                         has_others ? "none of its checkpoints is signed with the given key"
                                    : "it holds no checkpoint");
    put_in_order(&found);
    *out = found;
    return 0;
}
