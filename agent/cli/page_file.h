/* agent/cli/page_file.h: the file that a report's -o names. */
#pragma once
#include <stddef.h>

struct arena;
struct error;

struct page_file {
    int dir_fd; /* -1 for stdout */
    const char *given, *name;
};

/* Finds its directory and checks what is there, so that a mistake shows before the log is read. */
int page_file_open(struct arena *arena, const char *given, struct page_file *out,
                   struct error *err);

/* Replaces it in one step. It has mode 0600, and under sudo is the invoking user's. */
int page_file_write(const struct page_file *file, const char *bytes, size_t size,
                    struct error *err);

/* Fits SCOPED(). */
void page_file_close(struct page_file *file);
