/* agent/cli/learn/recording.c: read the events that --from names. */
#include "agent/cli/learn/recording.h"

#include <string.h>

#include "agent/cli/learn/needs.h"
#include "base/error.h"
#include "base/scope.h"
#include "base/text.h"

#define BYTE_ORDER_MARK "\xef\xbb\xbf"
#define SOURCES "give what `picket run --events FILE` or `picket events --json` writes"

enum { MAX_LINE_MIB = 16, MAX_LINE = MAX_LINE_MIB << 20 };

static int take_line(const char *line, bool is_whole, struct needs *needs, struct error *err)
{
    SCOPED(arena_release) struct arena arena = { 0 };
    struct audit_event event;

    /* Files that were joined may each have one. */
    if (text_starts_with(line, BYTE_ORDER_MARK))
        line += strlen(BYTE_ORDER_MARK);
    line += strspn(line, " \t\r");
    if (!line[0])
        return 0;
    if (event_from_json(&arena, line, &event, err) == 0)
        needs_take(needs, &event);
    else if (!is_whole && line[0] == '{' && needs->action_count > 0)
        needs->lost_count++;
    else
        return error_set(err, EBADMSG, "%s; " SOURCES ", one event a line",
                         arena_strdup(&arena, err->text));
    return 0;
}

/* Leaves the newline out. */
static int read_line(FILE *in, char *line, struct error *err)
{
    size_t length = 0;

    for (int byte; (byte = getc_unlocked(in)) != EOF && byte != '\n';) {
        if (byte == '\0')
            return error_set(err, EILSEQ,
                             "it has a zero byte, as UTF-16 and compressed files do; save the "
                             "events as plain UTF-8");
        if (length == MAX_LINE)
            return error_set(err, EFBIG, "the line passes the limit of %d MiB; " SOURCES,
                             MAX_LINE_MIB);
        line[length++] = (char)byte;
    }
    line[length] = '\0';
    return ferror(in) ? error_set(err, errno, "%m") : 0;
}

int recording_read(const char *file, struct needs *needs, struct error *err)
{
    const bool is_stdin = strcmp(file, "-") == 0;
    SCOPED(scope_fclose) FILE *opened = is_stdin ? NULL : fopen(file, "re");
    FILE *in = is_stdin ? stdin : opened;
    const char *name = is_stdin ? "stdin" : file;

    if (!in)
        return error_set(err, errno, "cannot read the events %s: %m", name);

    SCOPED(scope_free) char *line = memory_or_abort(malloc(MAX_LINE + 1));

    for (size_t number = 1; !feof(in); number++)
        if (read_line(in, line, err) < 0 || take_line(line, !feof(in), needs, err) < 0)
            return error_within(err, "%s:%zu", name, number);
    if (needs->action_count == 0)
        return error_set(err, ENODATA, "%s has no file, program or network event; " SOURCES, name);
    return 0;
}
