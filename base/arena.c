/* base/arena.c: memory that is released all at once. */
#include "base/arena.h"

#include <stdalign.h>
#include <stdarg.h>
#include <stdbool.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#ifdef __SANITIZE_ADDRESS__
enum { BLOCK_SIZE = 0 }; /* one block for each allocation, so that overruns show */
#else
enum { BLOCK_SIZE = 16 * 1024 };
#endif
enum { FIRST_CAPACITY = 4 };

struct arena_block {
    struct arena_block *older;
    size_t used;
    alignas(max_align_t) char bytes[];
};

void *memory_or_abort(void *memory)
{
    if (!memory) {
        fputs("picket: out of memory\n", stderr);
        abort();
    }
    return memory;
}

static struct arena_block *add_block(struct arena_block **list, size_t size)
{
    struct arena_block *block = memory_or_abort(calloc(1, sizeof(*block) + size));

    block->older = *list;
    *list = block;
    return block;
}

void *arena_alloc(struct arena *arena, size_t size)
{
    if (size > BLOCK_SIZE || BLOCK_SIZE == 0)
        return add_block(&arena->large, size)->bytes;

    struct arena_block *block = arena->newest;
    size_t start = block ? (block->used + alignof(max_align_t) - 1) & -alignof(max_align_t) : 0;

    if (!block || start + size > BLOCK_SIZE) {
        block = add_block(&arena->newest, BLOCK_SIZE);
        start = 0;
    }
    block->used = start + size;
    return block->bytes + start;
}

void *arena_resize(struct arena *arena, void *bytes, size_t old_size, size_t size)
{
    for (struct arena_block **link = &arena->large; bytes && *link; link = &(*link)->older) {
        if ((*link)->bytes == bytes) {
            *link = memory_or_abort(realloc(*link, sizeof(**link) + size));
            return (*link)->bytes;
        }
    }

    void *moved = arena_alloc(arena, size);

    return bytes ? memcpy(moved, bytes, old_size < size ? old_size : size) : moved;
}

void *arena_copy(struct arena *arena, const void *bytes, size_t size)
{
    void *copy = arena_alloc(arena, size);

    return size ? memcpy(copy, bytes, size) : copy;
}

char *arena_strndup(struct arena *arena, const char *text, size_t length)
{
    const size_t kept = strnlen(text, length);

    return memcpy(arena_alloc(arena, kept + 1), text, kept);
}

char *arena_strdup(struct arena *arena, const char *text)
{
    return arena_copy(arena, text, strlen(text) + 1);
}

char *arena_printf(struct arena *arena, const char *fmt, ...)
{
    char *heap = NULL;
    va_list args;

    va_start(args, fmt);
    const int length = vasprintf(&heap, fmt, args);
    va_end(args);

    char *text = arena_strdup(arena, memory_or_abort(length < 0 ? NULL : heap));
    free(heap);
    return text;
}

static void free_blocks(struct arena_block *block)
{
    for (struct arena_block *older; block; block = older) {
        older = block->older;
        free(block);
    }
}

void arena_release(struct arena *arena)
{
    const struct arena owned = *arena;

    *arena = (struct arena){ 0 };
    free_blocks(owned.newest);
    free_blocks(owned.large);
}

static bool is_full(size_t count)
{
    return count >= FIRST_CAPACITY && (count & (count - 1)) == 0;
}

void *arena_grow(struct arena *arena, void *items, size_t count, size_t item_size)
{
    if (count == 0)
        return arena_alloc(arena, FIRST_CAPACITY * item_size);
    if (!is_full(count))
        return items;
    return memcpy(arena_alloc(arena, 2 * count * item_size), items, count * item_size);
}

void *arena_grow_moving(struct arena *arena, void *items, size_t count, size_t item_size)
{
    if (!is_full(count))
        return arena_grow(arena, items, count, item_size);
    return arena_resize(arena, items, count * item_size, 2 * count * item_size);
}
