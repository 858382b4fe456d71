/* agent/cli/policy_file.c: the policy file that `init` and `policy learn` write. */
#include "agent/cli/policy_file.h"

#include <errno.h>
#include <string.h>

#include "base/error.h"

enum { POLICY_MODE = 0644 };

static int refuse_existing(const char *given, struct error *err)
{
    return error_set(err, EEXIST, "%s exists; add --force to replace it, or name another with -o",
                     given);
}

int policy_file_open(struct arena *arena, const char *given, bool force, struct page_file *out,
                     struct error *err)
{
    struct page_file file;

    if (page_file_open(arena, given, &file, err) < 0)
        return error_result(err);
    if (file.exists && !force) {
        page_file_close(&file);
        return refuse_existing(given, err);
    }
    file.mode = POLICY_MODE;
    file.keeps_old = !force;
    *out = file;
    return 0;
}

int policy_file_write(const struct page_file *file, const char *text, struct error *err)
{
    const int result = page_file_write(file, text, strlen(text), err);

    return result == -EEXIST ? refuse_existing(file->given, err) : result;
}
