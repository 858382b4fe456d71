/* agent/cli/audit_report.c: `picket audit report`. */
#include <inttypes.h>

#include "agent/cli/commands.h"
#include "agent/cli/feed.h"
#include "agent/cli/options.h"
#include "agent/cli/page_file.h"
#include "agent/cli/print.h"
#include "agent/cli/selection.h"
#include "audit/report.h"
#include "base/arena.h"
#include "base/error.h"
#include "base/scope.h"

static void take_line(void *report, const char *line)
{
    report_add(report, line);
}

static int write_page(struct arena *arena, const struct options *options, struct report *report,
                      struct error *err)
{
    SCOPED(page_file_close) struct page_file file = { .dir_fd = -1 };
    struct feed feed = { .visit = take_line, .context = report, .shows_progress = true };
    SCOPED(scope_free) char *page = NULL;
    size_t size = 0;

    if (page_file_open(arena, options->output, &file, err) < 0 || feed_read(&feed, err) < 0)
        return error_result(err);

    const struct report_scope scope = { .filters = selection_describe(arena, options),
                                        .uid = geteuid(),
                                        .gaps = feed.gaps };

    page = report_render(report, &scope, &size);
    return page_file_write(&file, page, size, err);
}

int command_audit_report(struct arena *arena, const struct options *options)
{
    struct filter *filter = NULL;
    struct error err;

    if (!options->output)
        return print_failure(STATUS_USAGE, "name the page: picket audit report -o FILE.html");
    if (selection_parse(arena, options, &filter, &err) < 0)
        return print_failure(STATUS_USAGE, err.text);

    SCOPED(report_release) struct report report = { .filter = filter };

    if (write_page(arena, options, &report, &err) < 0)
        return print_failure(STATUS_NO, err.text);
    if (report.sample.kept_count < report.line_count)
        fprintf(stderr,
                PRINT_PREFIX "the page counts all %" PRIu64 " records, and lists %" PRIu64
                             "; for others, narrow it with --since, --sandbox or --verdict\n",
                report.line_count, report.sample.kept_count);
    return 0;
}
