/* tests/unit/agent/hook/bundle_test.c: the facts that a bundle's config.json gives. */
#include <fcntl.h>
#include <linux/capability.h>
#include <string.h>

#include "agent/hook/bundle.h"
#include "base/arena.h"
#include "base/error.h"
#include "base/file.h"
#include "base/path.h"
#include "tests/unit/cli/rows.h"

#define BIT(number) (UINT64_C(1) << (number))
#define ROOTED(rest) "{\"root\":{\"path\":\"/r\"}" rest "}"
#define BOUNDING(names) ROOTED(",\"process\":{\"capabilities\":{\"bounding\":[" names "]}}")

static struct row {
    const char *name, *config;
    const char *root; /* from the bundle; NULL: it is refused */
    uint64_t capabilities;
    uint32_t uid;
} rows[] = {
    { "a relative root", "{\"root\":{\"path\":\"rootfs\"}}", "rootfs", UINT64_MAX, 0 },
    { "no capabilities", ROOTED(",\"process\":{\"capabilities\":{}}"), "/r", 0, 0 },
    { "some", BOUNDING("\"CAP_CHOWN\",\"CAP_NET_RAW\",\"CAP_SYS_ADMIN\",\"CAP_BPF\""), "/r",
      BIT(CAP_CHOWN) | BIT(CAP_NET_RAW) | BIT(CAP_SYS_ADMIN) | BIT(CAP_BPF), 0 },
    { "a newer one", BOUNDING("\"CAP_NEW\""), "/r", UINT64_MAX << (CAP_CHECKPOINT_RESTORE + 1), 0 },
    { "a user", ROOTED(",\"process\":{\"user\":{\"uid\":33}}"), "/r", UINT64_MAX, 33 },
    { "a mapped user",
      ROOTED(",\"process\":{\"user\":{\"uid\":33}},\"linux\":{\"uidMappings\":["
             "{\"containerID\":0,\"hostID\":1000,\"size\":1},"
             "{\"containerID\":1,\"hostID\":100000,\"size\":65536}]}"),
      "/r", UINT64_MAX, 100032 },
    { "a negative user", ROOTED(",\"process\":{\"user\":{\"uid\":-1}}"), NULL, 0, 0 },
    { "no root", "{}", NULL, 0, 0 },
    { "not JSON", "{", NULL, 0, 0 },
};

static void check_row(void **state)
{
    const struct row *row = *state;
    SCOPED(arena_release) struct arena arena = { 0 };
    SCOPED(bundle_release) struct bundle bundle = { 0 };
    const char *directory = mkdtemp(arena_strdup(&arena, "/tmp/picket-bundle.XXXXXX"));
    const char *path = path_join(&arena, directory, "config.json");
    struct error err;

    assert_int_equal(file_replace(AT_FDCWD, path, row->config, strlen(row->config)), 0);

    const int result = bundle_read(
        &arena, arena_printf(&arena, "{\"id\":\"c\",\"pid\":7,\"bundle\":\"%s\"}", directory),
        &bundle, &err);

    unlink(path);
    rmdir(directory);
    assert_int_equal(result == 0, row->root != NULL);
    if (result < 0)
        return;
    assert_string_equal(bundle.target->root, path_join(&arena, directory, row->root));
    assert_int_equal(bundle.target->capabilities, row->capabilities);
    assert_int_equal(bundle.target->uid, row->uid);
}

int main(void)
{
    return ROWS_RUN(rows, check_row);
}
