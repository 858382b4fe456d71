/* tests/unit/policy/source_test.c: policies made of real files, pipes and extends. */
#include <fcntl.h>
#include <ftw.h>
#include <sys/stat.h>

#include "base/arena.h"
#include "base/error.h"
#include "base/file.h"
#include "tests/unit/policy/load_summary.h"
#include "tests/unit/policy/named_rows.h"

static const char *const paths[] = { "top", "a", "d/b", "d/c" };

static const struct row {
    const char *name, *texts[COUNT_OF(paths)], *outcome;
} rows[] = {
    { "missing file", { 0 }, "top:1:1: cannot read...No such file..." },
    { "missing parent",
      { "extends: gone" },
      "top:1:10: top -> gone: cannot read.../gone: No such file..." },
    { "directory", { "extends: d" }, "top:1:10: ...Is a directory..." },
    { "FIFO", { "extends: fifo" }, "top:1:10: top -> fifo: fifo is not a regular file..." },
    { "device", { "extends: /dev/null" }, "top:1:10: .../dev/null is not a regular file..." },
    { "variable",
      { "extends: ${env:DIR}gone" },
      "top:1:10: ...cannot read the policy /data/gone..." },
    { "lists add",
      { "extends: a\nexec: {deny: x}", "exec: {deny: y, allow: []}" },
      "listed=1 no_run=bare:y no_run=bare:x" },
    { "extender wins",
      { "resources: {pids: 1}\nbase: true\nenvironment: {set: {A: 1}}\nextends: a",
        "resources: {pids: 2, cpu: 1}\nbase: false\nenvironment: {set: {A: 2, B: 2}}" },
      "set=A=1 set=B=2 cpu=1000 pids=1" },
    { "relative to the extender",
      { "extends: ./d/b", NULL, "extends: ./c", "\nbad: 1" },
      "d/c:2:1: unknown key..." },
    { "diamond", { "extends: [a, d/b]", "exec: {deny: x}", "extends: ../a" }, "no_run=bare:x" },
    { "one side of a diamond overrides",
      { "extends: [d/b, a]", "extends: d/c\nresources: {pids: 2}", "extends: c",
        "resources: {pids: 1}" },
      "pids=2" },
    { "siblings agree",
      { "extends: [a, d/b]", "resources: {timeout: 60}", "resources: {timeout: 1m}" },
      "timeout=60000" },
    { "siblings disagree",
      { "extends: [a, d/b]", "base: true", "base: false" },
      "d/b:1:7: base has another value at a:1..." },
    { "siblings disagree on a variable",
      { "extends: [a, d/b]", "environment: {set: {A: 1}}", "environment: {set: {A: 2}}" },
      "d/b:1:24: environment.set.A has another value..." },
    { "extender settles siblings",
      { "extends: [a, d/b]\nbase: false", "base: true", "base: false" },
      "no_base=1" },
    { "itself", { "extends: top" }, "top:1:10: extends makes a cycle (top -> top)..." },
    { "cycle",
      { "extends: a", "extends: d/b", "extends: ../top" },
      "d/b:1:10: extends makes a cycle (top -> a -> d/b -> top)..." },
};

static int enter_scratch(void **state)
{
    char directory[] = "/tmp/picket-source-XXXXXX";

    (void)state;
    return mkdtemp(directory) ? chdir(directory) || mkdir("d", 0700) || mkfifo("fifo", 0600) : -1;
}

static int remove_entry(const char *path, const struct stat *status, int kind, struct FTW *walk)
{
    (void)status, (void)kind, (void)walk;
    return remove(path);
}

static int leave_scratch(void **state)
{
    SCOPED(scope_free) char *directory = getcwd(NULL, 0);

    (void)state;
    return nftw(directory, remove_entry, 4, FTW_DEPTH | FTW_PHYS);
}

static struct policy_request request_here(struct arena *arena, const char *file)
{
    SCOPED(scope_free) char *directory = getcwd(NULL, 0);
    struct policy_request request = load_summary_request(file);

    request.directory = arena_strdup(arena, directory);
    return request;
}

static void write_file(const char *path, const char *text)
{
    assert_int_equal(file_replace(AT_FDCWD, path, text, strlen(text)), 0);
}

/* A policy that loads must load the same from its sources, with its files gone. */
static void check_row(void **state)
{
    SCOPED(arena_release) struct arena arena = { 0 };
    const struct row *row = *state;
    struct policy_request request = request_here(&arena, "top");
    struct error err = { 0 };
    struct policy policy = { 0 };

    for (size_t i = 0; i < COUNT_OF(paths); i++)
        if (row->texts[i])
            write_file(paths[i], row->texts[i]);

    const char *outcome = load_summary(&arena, &request);
    request.from_sources = policy_load(&arena, &request, &policy, &err) == 0;
    for (size_t i = 0; i < COUNT_OF(paths); i++)
        unlink(paths[i]);
    assert_like(outcome, row->outcome);
    request.sources = policy.sources;
    request.source_count = policy.source_count;
    if (request.from_sources)
        assert_string_equal(load_summary(&arena, &request), outcome);
}

static void pipe_in_utf16_extends_from_the_directory(void **state)
{
    SCOPED(arena_release) struct arena arena = { 0 };
    static const char text[] = "\xff\xfe"
                               "e\0x\0t\0e\0n\0d\0s\0:\0 \0p";
    int ends[2];

    (void)state;
    write_file("p", "exec: {deny: x}");
    assert_int_equal(pipe2(ends, O_CLOEXEC), 0);
    assert_int_equal(file_write_fd(ends[1], text, sizeof(text)), 0);
    close(ends[1]);

    const struct policy_request request =
        request_here(&arena, arena_printf(&arena, "/dev/fd/%d", ends[0]));
    assert_string_equal(load_summary(&arena, &request), "no_run=bare:x");
    close(ends[0]);
}

static void depth_and_count_are_bounded(void **state)
{
    SCOPED(arena_release) struct arena arena = { 0 };
    struct policy_request request = request_here(&arena, "f44");
    const char *all = "extends:";

    (void)state;
    for (int i = 60; i > 0; i--) {
        write_file(arena_printf(&arena, "f%d", i),
                   i == 60 ? "" : arena_printf(&arena, "extends: f%d", i + 1));
        all = arena_printf(&arena, "%s\n- f%d", all, i);
    }
    assert_string_equal(load_summary(&arena, &request), "");
    request.file = "f43";
    assert_like(load_summary(&arena, &request), "f59:1:10: ...limit of 16 levels...");
    request.file = "all";
    write_file("all", all);
    assert_like(load_summary(&arena, &request), "all:61:3: ...limit of 60 files...");
}

static void size_is_bounded_in_all(void **state)
{
    SCOPED(arena_release) struct arena arena = { 0 };
    struct policy_request request = request_here(&arena, "full");

    (void)state;
    write_file("full", memset(arena_alloc(&arena, (4 << 20) + 1), '#', 4 << 20));
    write_file("over", "extends: full");
    assert_string_equal(load_summary(&arena, &request), "");
    request.file = "over";
    assert_like(load_summary(&arena, &request), "over:1:10: ...limit of 4 MiB...");
}

int main(void)
{
    struct CMUnitTest tests[3 + COUNT_OF(rows)] = {
        cmocka_unit_test(pipe_in_utf16_extends_from_the_directory),
        cmocka_unit_test(depth_and_count_are_bounded),
        cmocka_unit_test(size_is_bounded_in_all),
    };

    NAME_ROWS(tests + 3, rows, name, check_row);
    return cmocka_run_group_tests(tests, enter_scratch, leave_scratch);
}
