/* audit/tally.c: count texts in bounded memory.
 *
 * A tree and not a hash table, since a sandbox chooses the texts. */
#include "audit/tally.h"

#include <search.h>
#include <stdlib.h>
#include <string.h>

#include "base/arena.h"

static int compare_keys(const void *left, const void *right)
{
    const struct tally_entry *a = left, *b = right;

    return strcmp(a->text, b->text) ?: strcmp(a->label, b->label);
}

static int compare_counts(const void *left, const void *right)
{
    const struct tally_entry *a = *(struct tally_entry *const *)left;
    const struct tally_entry *b = *(struct tally_entry *const *)right;

    if (a->count != b->count)
        return a->count < b->count ? 1 : -1;
    return (a->order < b->order) - (a->order > b->order);
}

static size_t size_of(const struct tally_entry *entry)
{
    return sizeof(*entry) + strlen(entry->label) + 1 + strlen(entry->text) + 1;
}

void tally_sort(struct tally *tally)
{
    if (tally->count > 0)
        qsort(tally->entries, tally->count, sizeof(struct tally_entry *), compare_counts);
}

static void forget_half(struct tally *tally)
{
    tally_sort(tally);
    tally->has_forgotten = true;
    while (tally->count > TALLY_MAX_KEYS / 2 || tally->bytes > TALLY_MAX_BYTES / 2) {
        struct tally_entry *entry = tally->entries[--tally->count];

        tally->bytes -= size_of(entry);
        tdelete(entry, &tally->tree, compare_keys);
        free(entry);
    }
}

void tally_add(struct tally *tally, const char *label, const char *text, uint64_t count)
{
    const struct tally_entry key = { .label = label, .text = text };
    struct tally_entry *const *found = tfind(&key, &tally->tree, compare_keys);

    if (found) {
        (*found)->count += count;
        return;
    }
    if (!tally->entries)
        tally->entries = memory_or_abort(calloc(TALLY_MAX_KEYS, sizeof(struct tally_entry *)));
    if (tally->count == TALLY_MAX_KEYS || tally->bytes > TALLY_MAX_BYTES)
        forget_half(tally);

    struct tally_entry *entry = memory_or_abort(malloc(size_of(&key)));
    char *own_label = (char *)(entry + 1), *own_text = stpcpy(own_label, label) + 1;

    stpcpy(own_text, text);
    *entry = (struct tally_entry){ count, tally->next_order++, own_label, own_text };
    memory_or_abort(tsearch(entry, &tally->tree, compare_keys));
    tally->entries[tally->count++] = entry;
    tally->bytes += size_of(entry);
}

void tally_release(struct tally *tally)
{
    tdestroy(tally->tree, free);
    free(tally->entries);
    *tally = (struct tally){ 0 };
}
