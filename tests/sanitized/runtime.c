/* tests/sanitized/runtime.c: linked into each sanitized program, which may have no environment, no
 * stderr and no files. */
#include <errno.h>
#include <sys/resource.h>
#include <sys/syscall.h>
#include <unistd.h>

#include "tests/sanitized/report.h"

#define HOOK __attribute__((visibility("default"), used, no_sanitize("address", "undefined")))

const char *__asan_default_options(void);
const char *__ubsan_default_options(void);
void __sanitizer_on_print(const char *text);
int __real_setrlimit(int resource, const struct rlimit *limit);
int __wrap_setrlimit(int resource, const struct rlimit *limit);

/* Only picketd has this. The other programs leave their memory to the exit, and most run where the
 * leak checker cannot: with no /proc, or no right to trace themselves. */
extern char client_accept[] __attribute__((weak));

HOOK const char *__asan_default_options(void)
{
    return client_accept ? "handle_abort=1:detect_stack_use_after_return=1"
                         : "handle_abort=1:detect_stack_use_after_return=1:detect_leaks=0";
}

HOOK const char *__ubsan_default_options(void)
{
    return "print_stacktrace=1";
}

/* Called with all that a sanitizer prints. Every seccomp filter lets write() through. */
HOOK void __sanitizer_on_print(const char *text)
{
    const int saved = errno;

    for (unsigned long at = 0; text[at]; at++)
        if (at % (REPORT_PIECE_BYTES - 1) == 0)
            syscall(SYS_write, REPORT_FD, text + at, 0);
    errno = saved;
}

/* ASan's shadow memory counts as data, and is terabytes long. */
int __wrap_setrlimit(int resource, const struct rlimit *limit)
{
#ifdef __SANITIZE_ADDRESS__
    if (resource == RLIMIT_DATA)
        return 0;
#endif
    return __real_setrlimit(resource, limit);
}
