/* agent/cli/page_file.h: the file that -o names, which is written in one step. */
#pragma once
#include <stdbool.h>
#include <stddef.h>
#include <sys/types.h>

struct arena;
struct error;

struct page_file {
    int dir_fd; /* -1 for stdout */
    const char *given, *name;
    mode_t mode;    /* before the umask; 0600 unless the caller changes it */
    bool exists;    /* when it was opened */
    bool keeps_old; /* set it to fail with -EEXIST rather than replace a file */
};

/* Finds its directory and checks what is there, so that a mistake shows before the work is done. */
int page_file_open(struct arena *arena, const char *given, struct page_file *out,
                   struct error *err);

/* Under sudo, the new file is the invoking user's. */
int page_file_write(const struct page_file *file, const char *bytes, size_t size,
                    struct error *err);

/* Fits SCOPED(). */
void page_file_close(struct page_file *file);
