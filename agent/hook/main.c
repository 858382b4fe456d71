/* agent/hook/main.c: the program that talks to container engines for `picket`. */
#include <signal.h>
#include <string.h>

#include "agent/hook/admit.h"
#include "agent/hook/ask.h"
#include "agent/hook/describe.h"
#include "agent/hook/exam.h"
#include "agent/hook/setup.h"
#include "base/arena.h"
#include "base/error.h"
#include "base/file.h"
#include "base/scope.h"
#include "base/text.h"
#include "config/config.h"
#include "sandbox/match_pod.h"
#include "sandbox/record.h"

#define USUAL_PATH "/usr/local/sbin:/usr/local/bin:/usr/sbin:/usr/bin:/sbin:/bin"

enum { MAX_STATE = 16 << 20 };

static int run(struct arena *arena, char *const *words, struct error *err)
{
    struct site site;
    char *state = "";

    if (site_read(arena, words, &site, err) < 0)
        return error_result(err);
    if (site.operand)
        return error_set(err, EINVAL, "`picket hook run` does not take %s", site.operand);
    if (!isatty(STDIN_FILENO))
        file_read_fd(arena, STDIN_FILENO, MAX_STATE, &state, NULL);
    return admit_container(arena, &site, state, err);
}

static int setup(struct arena *arena, char *const *words, struct error *err)
{
    struct site site;

    if (site_read(arena, words, &site, err) < 0)
        return error_result(err);
    return site.picket ? setup_print(arena, &site, err)
                       : error_set(err, EINVAL, "run this as `picket hook setup`");
}

static int describe(struct arena *arena, char *const *words, struct error *err)
{
    Target *target = NULL;

    if (describe_container(arena, words[0] ?: "", &target, err) < 0)
        return error_result(err);

    const ProtobufCBinaryData packed = record_pack(arena, &target->base);

    fwrite(packed.data, 1, packed.len, stdout);
    return 0;
}

static int examine(struct arena *arena, char *const *words, struct error *err)
{
    struct site site;

    if (site_read(arena, words, &site, err) < 0)
        return error_result(err);

    SCOPED(json_release) cJSON *report = exam_report(arena, &site);
    SCOPED(scope_free) char *text = memory_or_abort(cJSON_PrintUnformatted(report));

    puts(text);
    return 0;
}

/* For a node's installer, before it puts a configuration where the hook would read it. */
static int check(struct arena *arena, char *const *words, struct error *err)
{
    HostConfig *config = NULL;
    struct site site;

    return site_read(arena, words, &site, err)
               ?: config_load(arena, site.layout.config_dir, &config, err);
}

/* For a node's readiness probe. Unlike `picket`, it never starts a picketd. */
static int ready(struct arena *arena, char *const *words, struct error *err)
{
    const Coverage *coverage = NULL;
    struct site site;

    if (site_read(arena, words, &site, err) < 0 || ask_coverage(arena, &site, &coverage, err) < 0)
        return error_result(err);

    Target any = TARGET__INIT;

    any.pod = &(Pod)POD__INIT;

    const char *awaited = match_awaited(coverage->config, &any);

    return awaited ? error_set(err, EAGAIN, "%s", awaited) : 0;
}

static const struct command {
    const char *name;
    int (*perform)(struct arena *arena, char *const *words, struct error *err);
    bool is_read_by_picket; /* which takes a failure from stdout, and prints it itself */
} commands[] = {
    { "run", run, false },     { "setup", setup, false },      { "check", check, false },
    { "ready", ready, false }, { "describe", describe, true }, { "examine", examine, true },
};

/* One line, since an engine puts it inside a message of its own. */
static int complain(struct arena *arena, char *text)
{
    for (char *at = text; (at = strchr(at, '\n'));)
        *at = ' ';
    fprintf(stderr, "picket: %s\n", text_for_terminal(arena, text));
    return EXIT_FAILURE;
}

int main(int argc, char **argv)
{
    SCOPED(arena_release) struct arena arena = { 0 };
    const struct command *command = NULL;
    struct error err;

    signal(SIGCHLD, SIG_DFL);
    setenv("PATH", USUAL_PATH, 0);
    for (size_t i = 0; argc > 1 && i < COUNT_OF(commands); i++)
        if (strcmp(argv[1], commands[i].name) == 0)
            command = &commands[i];
    if (!command)
        return complain(&arena, (char[]){ "this is for `picket hook` to run" });
    if (command->perform(&arena, argv + 2, &err) == 0)
        return fflush(stdout) == 0 && !ferror(stdout)
                   ? EXIT_SUCCESS
                   : complain(&arena, (char[]){ "cannot write to stdout" });
    if (!command->is_read_by_picket)
        return complain(&arena, err.text);
    fputs(err.text, stdout);
    return EXIT_FAILURE;
}
