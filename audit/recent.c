/* audit/recent.c: the file in which a sandbox can read its own latest denials. */
#include "audit/recent.h"

#include <string.h>
#include <sys/uio.h>

#include "base/arena.h"
#include "base/file.h"
#include "base/scope.h"

/* In place, because the sandbox has this very file mounted. */
static void drop_older_half(int fd)
{
    SCOPED(arena_release) struct arena arena = { 0 };
    char *newer = NULL;

    if (lseek(fd, -RECENT_MAX_BYTES / 2, SEEK_END) < 0 ||
        file_read_fd(&arena, fd, RECENT_MAX_BYTES, &newer, NULL) < 0 || ftruncate(fd, 0) < 0)
        return;
    strsep(&newer, "\n");
    if (newer)
        file_write_fd(fd, newer, strlen(newer));
}

void recent_append(int fd, const char *line)
{
    const struct iovec parts[] = { { (void *)line, strlen(line) }, { "\n", 1 } };

    if (writev(fd, parts, COUNT_OF(parts)) > 0 && lseek(fd, 0, SEEK_CUR) > RECENT_MAX_BYTES)
        drop_older_half(fd);
}
