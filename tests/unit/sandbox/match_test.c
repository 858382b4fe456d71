/* tests/unit/sandbox/match_test.c: which entry a container falls under, however it is spelt. */
#include "sandbox/match.h"
#include "tests/unit/policy/named_rows.h"

#define DIGEST "@sha256:0123abcd"
#define SPELLING(glob, image, result)                                                              \
    {                                                                                              \
        glob " and " image, glob, image, MATCH_##result                                            \
    }

static const struct spelling {
    const char *name;
    char *glob, *image;
    enum match_result result;
} spellings[] = {
    SPELLING("nginx", "nginx", FOUND),
    SPELLING("nginx", "nginx:1.25", FOUND),
    SPELLING("nginx", "nginx" DIGEST, FOUND),
    SPELLING("nginx", "docker.io/library/nginx:latest", FOUND),
    SPELLING("nginx", "index.docker.io/library/nginx", FOUND),
    SPELLING("nginx", "library/nginx", FOUND),
    SPELLING("nginx", "localhost/nginx:latest", FOUND),
    SPELLING("nginx", "nginx-extra", NONE),
    SPELLING("nginx", "other/nginx", NONE),
    SPELLING("nginx", "quay.io/nginx", NONE),
    SPELLING("nginx:latest", "nginx", FOUND),
    SPELLING("nginx:latest", "nginx:1.25", NONE),
    SPELLING("nginx:latest", "nginx" DIGEST, NONE),
    SPELLING("nginx:*", "nginx" DIGEST, FOUND),
    SPELLING("nginx:1.*", "docker.io/library/nginx:1.25" DIGEST, FOUND),
    SPELLING("nginx" DIGEST, "nginx:1.25" DIGEST, FOUND),
    SPELLING("nginx:1.25" DIGEST, "nginx:1.25" DIGEST, FOUND),
    SPELLING("nginx" DIGEST, "nginx@sha256:ffff", NONE),
    SPELLING("*-agent", "nginx:for-agent", NONE),
    SPELLING("app[[:digit:]]", "app1:2", FOUND),
    SPELLING("agents/*", "docker.io/agents/a/b:1", FOUND),
    SPELLING("agents/*", "ghcr.io/agents/a", NONE),
    SPELLING("*/agents/*", "ghcr.io/agents/a", FOUND),
    SPELLING("*/agents/*", "agents/a", FOUND),
    SPELLING("d*", "docker.io/library/nginx", NONE),
    SPELLING("l*", "localhost/nginx", NONE),
    SPELLING("docker.io/nginx", "nginx", FOUND),
    SPELLING("docker.io/library/nginx", "docker.io/nginx", FOUND),
    SPELLING("docker.io/library/nginx", "localhost/nginx", NONE),
    SPELLING("index.docker.io/agents/a", "agents/a", FOUND),
    SPELLING("docker.io/*", "nginx", FOUND),
    SPELLING("docker.io/*", "quay.io/nginx", NONE),
    SPELLING("library/*", "nginx", FOUND),
    SPELLING("docker.io/library/*", "agents/a", NONE),
    SPELLING("localhost/app", "app", FOUND),
    SPELLING("localhost/app", "docker.io/library/app", NONE),
    SPELLING("localhost/*", "localhost/app", FOUND),
    SPELLING("localhost/*", "nginx", NONE),
    SPELLING("localhost:5000/app", "localhost:5000/app:2", FOUND),
    SPELLING("registry:5000/app:latest", "registry:5000/app", FOUND),
    SPELLING("registry:5000/*", "registry:5001/app", NONE),
    SPELLING("registry", "registry:5000/app", NONE),
    SPELLING("app", "localhost:5000/app", NONE),
    SPELLING("*", "sha256:0123abcd", FOUND),
};

/* Against two entries: {image: "a*", name: "web-?", labels: {team: "m*"}}, and {name: "*-2"}.
 * NULL is what the runtime does not tell. */
static const struct container {
    const char *name;
    char *image, *container_name, *label_key, *label_value;
    enum match_result result;
    size_t entry;
} containers[] = {
    { "the first match wins", "app", "web-2", "team", "ml", MATCH_FOUND, 0 },
    { "another image", "db", "web-2", "team", "ml", MATCH_FOUND, 1 },
    { "another name", "app", "web-10", "team", "ml", MATCH_NONE, 0 },
    { "another value", "app", "web-1", "team", "ops", MATCH_NONE, 0 },
    { "another label", "app", "web-1", "group", "ml", MATCH_NONE, 0 },
    { "no image told", NULL, "web-2", "team", "ml", MATCH_UNSURE, 0 },
    { "no name told", "app", NULL, "team", "ml", MATCH_UNSURE, 0 },
    { "no labels told", "app", "web-2", NULL, NULL, MATCH_UNSURE, 0 },
    { "what is told rules it out", "db", "web-1", NULL, NULL, MATCH_NONE, 0 },
    { "unsure of the second", "db", NULL, NULL, NULL, MATCH_UNSURE, 1 },
};

static void check_spelling(void **state)
{
    const struct spelling *row = *state;
    ContainerRule rule = CONTAINER_RULE__INIT;
    const HostConfig config = { .n_containers = 1, .containers = (ContainerRule *[]){ &rule } };
    const Target target = { .n_images = 1, .images = (char *[]){ row->image } };
    const ContainerRule *found = NULL;

    rule.image = row->glob;
    assert_int_equal(match_container(&config, &target, &found), row->result);
}

static void check_container(void **state)
{
    const struct container *row = *state;
    Label wanted = { .key = "team", .value = "m*" };
    Label label = { .key = row->label_key, .value = row->label_value };
    ContainerRule first = {
        .image = "a*", .name = "web-?", .n_labels = 1, .labels = (Label *[]){ &wanted }
    };
    ContainerRule second = { .image = "", .name = "*-2" };
    const HostConfig config = { .n_containers = 2,
                                .containers = (ContainerRule *[]){ &first, &second } };
    const Target target = { .container = &(Container){ .name = row->container_name ?: "" },
                            .n_images = row->image ? 2 : 0,
                            .images = (char *[]){ "its/other-name", row->image },
                            .has_labels = row->label_key != NULL,
                            .n_labels = row->label_key != NULL,
                            .labels = (Label *[]){ &label } };
    const ContainerRule *found = NULL;

    assert_int_equal(match_container(&config, &target, &found), row->result);
    assert_ptr_equal(found, row->result == MATCH_NONE ? NULL : config.containers[row->entry]);
}

static void check_empty_match(void **state)
{
    ContainerRule rule = CONTAINER_RULE__INIT;
    const HostConfig config = { .n_containers = 1, .containers = (ContainerRule *[]){ &rule } };
    const ContainerRule *found = NULL;

    (void)state;
    assert_int_equal(match_container(&config, &(Target)TARGET__INIT, &found), MATCH_FOUND);
}

int main(void)
{
    struct CMUnitTest tests[1 + COUNT_OF(spellings) + COUNT_OF(containers)] = { cmocka_unit_test(
        check_empty_match) };

    NAME_ROWS(tests + 1, spellings, name, check_spelling);
    NAME_ROWS(tests + 1 + COUNT_OF(spellings), containers, name, check_container);
    return cmocka_run_group_tests(tests, NULL, NULL);
}
