/* tests/unit/policy/compile_test.c: policies compiled against a small root of the test's own. */
#include <fcntl.h>
#include <ftw.h>
#include <sys/stat.h>

#include "base/arena.h"
#include "base/error.h"
#include "base/file.h"
#include "policy/explain.h"
#include "tests/unit/policy/load_summary.h"
#include "tests/unit/policy/named_rows.h"

static const struct entry {
    const char *path;
    mode_t type;
    const char *content; /* or a link's target */
} tree[] = {
    { "usr", S_IFDIR, NULL },
    { "usr/bin", S_IFDIR, NULL },
    { "usr/go", S_IFDIR, NULL },
    { "etc", S_IFDIR, NULL },
    { "tmp", S_IFDIR, NULL },
    { "tmp/shown", S_IFDIR, NULL },
    { "ws", S_IFDIR, NULL },
    { "ws/.git", S_IFDIR, NULL },
    { "home", S_IFDIR, NULL },
    { "home/u", S_IFDIR, NULL },
    { "home/u/.ssh", S_IFDIR, NULL },
    { "data", S_IFDIR, NULL },
    { "usr/bin/python3.11", S_IFREG, "" },
    { "usr/bin/go", S_IFREG, "" },
    { "usr/go/gofmt", S_IFREG, "" },
    { "tmp/shown/tool", S_IFREG, "" },
    { "ws/.git/config", S_IFREG, "" },
    { "etc/hosts", S_IFREG,
      "192.0.2.1 Db.Test. db # other.test\r\n2001:db8::1\tsix.test\n192.0.2.1 twin.test\n0.0.0.0 "
      "ads.test\n" },
    { "bin", S_IFLNK, "usr/bin" },
    { "usr/bin/python3", S_IFLNK, "python3.11" },
    { "ws/planted", S_IFLNK, "/home/u/.ssh" },
    { "home/u/data", S_IFLNK, "../../data" },
};

#define WITH_WORKSPACE(rules) "filesystem: {read_write: [$WORKSPACE], " rules "}"

static const struct row {
    const char *name, *policy;
    enum explain_op op;
    const char *target;
    const char *outcome; /* the verdict, the reason, and any notes */
} rows[] = {
    { "a link in a rule is resolved", "exec: {allow: python3}", EXPLAIN_EXEC, "/bin/python3.11",
      "allow exec.allow" },
    { "a readable program is not listed", "exec: {allow: python3}", EXPLAIN_EXEC, "go",
      "deny exec.allow" },
    { "a denied name is denied anywhere", "exec: {deny: go}", EXPLAIN_EXEC, "/ws/bin/go",
      "deny exec.deny" },
    { "but not beneath a directory of that name", "exec: {deny: go}", EXPLAIN_EXEC, "/usr/go/gofmt",
      "allow -" },
    { "an honest link is followed", "filesystem: {read_write: ~/data}", EXPLAIN_WRITE, "/data/x",
      "allow filesystem.read_write" },
    { "a planted link is not", WITH_WORKSPACE("read_only: planted"), EXPLAIN_READ,
      "/home/u/.ssh/id", "deny -; planted: grants nothing, because the symlink /ws/planted ..." },
    { "nor does it make an exception",
      "filesystem: {read_write: [$WORKSPACE, \"~\"], blocked: {path: ~/.ssh, except: planted}}",
      EXPLAIN_READ, "/home/u/.ssh/id", "deny filesystem.blocked" },
    { "a blocked link blocks its target", "filesystem: {read_only: /data, blocked: ~/data}",
      EXPLAIN_READ, "/data/x",
      "deny filesystem.blocked; /data: grants nothing, because all of it is blocked" },
    { "a program shown in /tmp is not writable", "exec: {allow: /tmp/shown/tool}", EXPLAIN_WRITE,
      "/tmp/shown/tool", "deny -" },
    { "a precaution", "", EXPLAIN_WRITE, "/ws/.git/config", "deny precaution" },
    { "a precaution yields", "filesystem: {read_write: [., .git/config]}", EXPLAIN_WRITE,
      "/ws/.git/config", "allow filesystem.read_write" },
    { "a tie with the base", "filesystem: {read_write: /usr}", EXPLAIN_WRITE, "/usr/x",
      "deny -; /usr: stays read-only, because the base ..." },
    { "blocking the base", WITH_WORKSPACE("blocked: /usr/go"), EXPLAIN_READ, "/usr/go",
      "deny filesystem.blocked; /usr/go: blocks part of the base..." },
    { "a missing grant", "filesystem: {read_only: /none}", EXPLAIN_READ, "/none/x",
      "allow filesystem.read_only; /none: /none does not exist" },
    { "a name in hosts opens its address", "network: {allow: db.test:5432}", EXPLAIN_CONNECT,
      "192.0.2.1:5432", "allow network.allow" },
    { "on its ports only", "network: {allow: db.test:5432}", EXPLAIN_CONNECT, "192.0.2.1:22",
      "deny -" },
    { "a wildcard in hosts", "network: {allow: \"*.test\"}", EXPLAIN_CONNECT, "[2001:db8::1]:80",
      "allow network.allow" },
    { "a comment in hosts", "network: {allow: other.test}", EXPLAIN_CONNECT, "192.0.2.1:80",
      "deny -" },
    { "a name sent nowhere opens no loopback", "network: {allow: ads.test}", EXPLAIN_CONNECT,
      "ads.test:80", "deny -" },
    { "localhost needs no line", "network: {allow: localhost:80}", EXPLAIN_CONNECT, "[::1]:80",
      "allow network.allow" },
    { "a denied name in hosts", "network: {allow: \"*\", deny: localhost}", EXPLAIN_CONNECT,
      "127.0.0.1:80", "deny network.deny" },
    { "unless an allowed one shares it", "network: {allow: db.test, deny: twin.test}",
      EXPLAIN_CONNECT, "db.test:80",
      "allow network.allow; twin.test: twin.test has the same address as db.test ..." },
    { "which spares only its own ports", "network: {allow: [\"*\", db.test:80], deny: twin.test}",
      EXPLAIN_CONNECT, "192.0.2.1:81", "deny network.deny; twin.test: ..." },
    { "and none that a deny names", "network: {allow: db.test, deny: twin.test:80}",
      EXPLAIN_CONNECT, "db.test:80", "deny network.deny" },
    { "a single label", "network: {allow: cache}", EXPLAIN_CONNECT, "cache",
      "allow network.allow; cache: is not in /etc/hosts, ..." },
    { "a name's other port", "network: {allow: a.example.com:443}", EXPLAIN_CONNECT,
      "A.Example.com.:80", "deny -" },
};

static char root[] = "/tmp/picket-compile-XXXXXX";

static int plant_tree(void **state)
{
    SCOPED(scope_close) const int fd = mkdtemp(root) ? open(root, O_PATH) : -1;

    (void)state;
    for (const struct entry *entry = tree; entry < tree + COUNT_OF(tree); entry++) {
        if (entry->type == S_IFDIR ? mkdirat(fd, entry->path, S_IRWXU)
            : entry->type == S_IFLNK
                ? symlinkat(entry->content, fd, entry->path)
                : file_replace(fd, entry->path, entry->content, strlen(entry->content)) ||
                      fchmodat(fd, entry->path, S_IRWXU, 0))
            return -1;
    }
    return 0;
}

static int remove_entry(const char *path, const struct stat *st, int type, struct FTW *where)
{
    (void)st, (void)type, (void)where;
    return remove(path);
}

static int remove_tree(void **state)
{
    (void)state;
    return nftw(root, remove_entry, COUNT_OF(tree), FTW_DEPTH | FTW_PHYS);
}

static void check_row(void **state)
{
    SCOPED(arena_release) struct arena arena = { 0 };
    SCOPED(scope_close) const int root_fd = open(root, O_PATH);
    const struct row *row = *state;
    const struct policy_request request = load_summary_text(&arena, row->policy);
    const struct compile_site site = { .root_fd = root_fd,
                                       .workspace = request.workspace,
                                       .directory = request.workspace,
                                       .environment = request.environment,
                                       .inside_dir = "/inside" };
    struct policy policy;
    struct compiled_policy compiled;
    struct explanation answer;
    struct error err;

    if (policy_load(&arena, &request, &policy, &err) < 0 ||
        policy_compile(&arena, &policy, &site, &compiled, &err) < 0 ||
        policy_explain(&arena, &compiled, &site, row->op, row->target, &answer, &err) < 0) {
        fail_msg("%s", err.text);
        return;
    }

    const char *outcome = arena_printf(&arena, "%s %s", answer.allowed ? "allow" : "deny",
                                       answer.label->reason ?: "-");

    for (size_t i = 0; i < compiled.note_count; i++)
        outcome = arena_printf(&arena, "%s; %s", outcome, compiled.notes[i].text);
    assert_like(outcome, row->outcome);
}

int main(void)
{
    struct CMUnitTest tests[COUNT_OF(rows)];

    NAME_ROWS(tests, rows, name, check_row);
    return cmocka_run_group_tests(tests, plant_tree, remove_tree);
}
