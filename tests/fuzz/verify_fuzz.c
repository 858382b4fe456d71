/* tests/fuzz/verify_fuzz.c: any bytes as exported checkpoints, and as a segment. */
#include <string.h>

#include "audit/vouch.h"
#include "base/arena.h"
#include "base/error.h"
#include "base/scope.h"

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size);

/* A line that ends with '}' and has no hash is given one that fits, which no fuzzer could guess. */
static void walk_bytes(struct arena *arena, struct walk *walk, const char *bytes, size_t size)
{
    struct finding_place place = { walk->next_seq, 0 };

    for (const char *end; (end = memchr(bytes, '\n', size)); bytes = end + 1) {
        size_t length = (size_t)(end - bytes);
        const char *line = arena_copy(arena, bytes, length);
        struct chain_hash hash;

        size -= length + 1;
        if (length > 0 && end[-1] == '}' && !memchr(line, 0, length) &&
            !chain_stated(line, length, &hash)) {
            line = chain_seal(arena, &walk->head, arena_strndup(arena, line, length));
            length += CHAIN_FIELD_BYTES;
        }
        place.line++;
        walk_line(walk, line, length, place);
    }
    walk_end(walk);
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
    SCOPED(arena_release) struct arena arena = { 0 };
    SCOPED(scope_fclose) FILE *file = fmemopen(arena_copy(&arena, data, size), size, "r");
    struct findings findings = { 0 };
    struct vouch vouch = { .findings = &findings,
                           .start_seq = chain_seq((const char *)data, size) ?: 1 };
    struct walk walk = { .findings = &findings, .visit = vouch_visit, .context = &vouch };
    struct exported exported;
    struct error err;

    if (file && exported_read(&arena, file, NULL, &exported, &err) == 0)
        vouch.exported = &exported;
    walk_start(&walk, vouch.start_seq);
    walk_bytes(&arena, &walk, (const char *)data, size);
    vouch_end(&vouch, walk.next_seq);
    for (size_t i = 0; i < findings.count; i++)
        if (findings.items[i].seq == 0 ||
            (i > 0 && findings.items[i].seq < findings.items[i - 1].seq))
            abort();
    return 0;
}
