/* agent/cli/audit_verify.c: `picket audit verify`. */
#include <inttypes.h>

#include "agent/cli/commands.h"
#include "agent/cli/options.h"
#include "agent/cli/print.h"
#include "agent/cli/progress.h"
#include "agent/cli/verification.h"
#include "base/arena.h"
#include "base/error.h"
#include "base/path.h"
#include "base/scope.h"
#include "sandbox/layout.h"

static void on_progress(void *context, uint64_t done_bytes, uint64_t total_bytes)
{
    progress_update(context, done_bytes, total_bytes);
}

static int find_log(struct arena *arena, const struct options *options,
                    struct verify_request *request, struct error *err)
{
    struct layout layout;

    if (options->operands.count > 0) {
        request->directory = options->operands.items[0];
        return 0;
    }
    if (layout_find(arena, &layout, err) < 0)
        return error_result(err);
    request->directory = layout.audit_dir;
    request->data_dir = layout.data_dir;
    return 0;
}

static int read_exported(struct arena *arena, const char *path, const struct key_set *pinned,
                         struct exported *out, struct error *err)
{
    SCOPED(scope_fclose) FILE *file = fopen(path, "re");

    if (!file)
        return error_set(err, errno, "cannot open %s: %m", path);
    if (exported_read(arena, file, pinned->count > 0 ? pinned : NULL, out, err) < 0)
        return error_within(err, "%s", path);
    return 0;
}

/* With none given: those that the host lists, or else those that signed what was exported. */
static int assume_keys(struct arena *arena, const struct verify_request *request,
                       struct key_set *keys, struct error *err)
{
    const int result =
        request->data_dir
            ? key_set_read(keys, path_join(arena, request->data_dir, KEY_PUBLIC_FILE), err)
            : -ENOENT;

    if (result == -ENOENT && request->exported)
        *keys = request->exported->signers;
    return result == -ENOENT ? 0 : result;
}

/* What the caller brought must have been put to use, or root could pass by making it useless. */
static int check_coverage(const struct options *options, const struct verify_result *result,
                          struct error *err)
{
    if (!verify_is_whole(result))
        return 0;
    if (options->checkpoint && result->vouch.agreed_count == 0)
        return error_set(err, ENODATA,
                         "the log starts at record %" PRIu64
                         ", after all that the checkpoints in %s cover; give a later one",
                         result->vouch.start_seq, options->checkpoint);
    if (options->key && result->vouch.checkpoint_count == 0)
        return error_set(err, ENODATA, "the log has no checkpoint to hold against the key");
    return 0;
}

static int verify(struct arena *arena, const struct options *options, struct verify_request request,
                  struct verify_result *out, struct error *err)
{
    SCOPED(progress_clear) struct progress progress = progress_start("verifying");
    struct key_set keys = { 0 };

    request.keys = &keys;
    request.on_progress = on_progress;
    request.context = &progress;
    if (options->key && !key_set_add(&keys, options->key) &&
        key_set_read(&keys, options->key, err) < 0)
        return error_within(err, "--key");
    if (options->checkpoint) {
        struct exported *exported = ARENA_NEW(arena, struct exported);

        if (read_exported(arena, options->checkpoint, &keys, exported, err) < 0)
            return error_result(err);
        request.exported = exported;
    }
    if (!options->key && assume_keys(arena, &request, &keys, err) < 0)
        return error_result(err);
    if (verify_log(&request, out, err) < 0)
        return error_result(err);
    return check_coverage(options, out, err);
}

int command_audit_verify(struct arena *arena, const struct options *options)
{
    struct verify_result *result = ARENA_NEW(arena, struct verify_result);
    struct verify_request request = { 0 };
    struct error err;

    if (find_log(arena, options, &request, &err) < 0 ||
        verify(arena, options, request, result, &err) < 0)
        return print_failure(STATUS_USAGE, arena_printf(arena, "%s%s", err.text,
                                                        err.code == EACCES ? "; try sudo" : ""));
    (options->json ? verification_print_json : verification_print)(arena, request.directory,
                                                                   result);
    return verify_is_whole(result) ? 0 : STATUS_NO;
}
