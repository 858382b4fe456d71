/* agent/bundle/build.c: `picket bundle build`. */
#include <inttypes.h>
#include <string.h>

#include "agent/bundle/command.h"
#include "agent/bundle/files.h"
#include "base/arena.h"
#include "base/scope.h"
#include "base/text.h"
#include "bundle/manifest.h"
#include "bundle/tar.h"
#include "bundle/verdict.h"

/* Calls the files in a message by their paths here, and not as a host would. */
static int localize(const struct shelf *shelf, const char *name, struct error *err)
{
    const char *label = arena_printf(shelf->arena, MANIFEST_LABEL, name), *done = "";
    const char *rest = arena_strdup(shelf->arena, err->text);

    for (const char *at; (at = strstr(rest, label)); rest = at + strlen(label))
        done =
            arena_printf(shelf->arena, "%s%.*s%s/", done, (int)(at - rest), rest, shelf->directory);
    return error_set(err, err->code, "%s%s", done, rest);
}

int command_build(struct arena *arena, const struct command_options *options, struct error *err)
{
    char *directory = arena_strdup(arena, options->operand);
    struct shelf shelf = { .arena = arena, .directory = directory };
    struct manifest manifest;
    ProtobufCBinaryData archive;
    struct verdict verdict;

    for (size_t length = strlen(directory); length > 1 && directory[length - 1] == '/';)
        directory[--length] = '\0';
    if (manifest_read_head(&shelf, &manifest, err) < 0)
        return shelf.count ? error_result(err)
                           : error_within(err, "a bundle is a directory with a " MANIFEST_FILE);
    if (manifest_read_policies(&shelf, &manifest, err) < 0)
        return localize(&shelf, manifest.name, err);
    if (tar_pack(&shelf, &archive, err) < 0)
        return error_result(err);
    verdict_reach_unsigned(arena, archive, &verdict);
    if (verdict.reason)
        return error_set(err, EINVAL, "hosts would refuse the archive: %s", verdict.problem.text);

    const char *path = options->output ?: arena_printf(arena, "%s.tar", manifest.name);

    if (files_replace(path, archive.data, archive.len, err) < 0)
        return error_result(err);
    printf("wrote %s: %s version %" PRIu64 ", %zu file%s, SHA-256 %s\n",
           text_for_terminal(arena, path), manifest.name, manifest.version, shelf.count,
           shelf.count == 1 ? "" : "s", verdict.sha256);
    return 0;
}
