/* base/arena.h: memory that is released all at once.
 *
 * Nothing here returns NULL: every input has a stated limit, so running out of memory is not a
 * case that callers can mend, and it aborts. Enforcement does not depend on the process that
 * dies. */
#pragma once
#include <stddef.h>

/* Ready for use when zeroed. */
struct arena {
    struct arena_block *newest;
    struct arena_block *large; /* these hold one allocation each */
};

/* Zeroed, and aligned for any type. */
void *arena_alloc(struct arena *arena, size_t size) __attribute__((returns_nonnull));
void *arena_copy(struct arena *arena, const void *bytes, size_t size)
    __attribute__((returns_nonnull));
char *arena_strdup(struct arena *arena, const char *text) __attribute__((returns_nonnull));
char *arena_strndup(struct arena *arena, const char *text, size_t length)
    __attribute__((returns_nonnull));
char *arena_printf(struct arena *arena, const char *fmt, ...)
    __attribute__((format(printf, 2, 3), returns_nonnull));

/* Leaves the arena empty and usable. Fits SCOPED(). */
void arena_release(struct arena *arena);

/* Returns `items`, or a larger copy, with room for one more than `count`. */
void *arena_grow(struct arena *arena, void *items, size_t count, size_t item_size)
    __attribute__((returns_nonnull));

/* Like realloc(): the `old_size` bytes move, and those after them have no set value. `bytes` is
 * NULL, or the whole of one allocation. */
void *arena_resize(struct arena *arena, void *bytes, size_t old_size, size_t size)
    __attribute__((returns_nonnull));

/* As arena_grow(), but by arena_resize(). */
void *arena_grow_moving(struct arena *arena, void *items, size_t count, size_t item_size)
    __attribute__((returns_nonnull));

#define ARENA_NEW(arena, type) ((type *)arena_alloc((arena), sizeof(type)))

/* Appends to an array that started as NULL and 0 and has only ever grown this way. The capacity
 * follows from the count, so any pointer and size_t pair will do, a protobuf field included. */
#define ARENA_APPEND(arena, items, count, ...)                                                     \
    ARENA_APPEND_BY(arena_grow, arena, items, count, __VA_ARGS__)

/* The same in half the memory, for a large array into which no pointer is kept. */
#define ARENA_PUSH(arena, items, count, ...)                                                       \
    ARENA_APPEND_BY(arena_grow_moving, arena, items, count, __VA_ARGS__)

#define ARENA_APPEND_BY(grow, arena, items, count, ...)                                            \
    do {                                                                                           \
        (items) = grow((arena), (items), (count), sizeof(__typeof__(*(items))));                   \
        (items)[(count)] = (__VA_ARGS__);                                                          \
        (count)++;                                                                                 \
    } while (0)

/* For the few results of malloc() and its like that outlive any arena. */
void *memory_or_abort(void *memory) __attribute__((returns_nonnull));
