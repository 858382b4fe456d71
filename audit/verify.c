/* audit/verify.c: check a log's directory. */
#include "audit/verify.h"

#include <sys/param.h>
#include <sys/stat.h>

#include "audit/lines.h"
#include "audit/policies.h"
#include "audit/segment.h"
#include "base/arena.h"
#include "base/error.h"
#include "base/scope.h"

enum { LINES_A_REPORT = 1024, TRIES = 5 };

struct verifier {
    const struct verify_request *request;
    struct verify_result *result;
    struct arena arena; /* holds the list */
    struct segments segments;
    struct walk walk;
    uint64_t done_bytes, total_bytes;
};

static void release(struct verifier *verifier)
{
    arena_release(&verifier->arena);
}

static void load_copy(struct verify_result *result, const char *directory, const char *name)
{
    struct checkpoint *copy = &result->vouch.copies[result->vouch.copy_count];
    struct chain_hash hash;
    const int loaded = directory ? checkpoint_load(directory, name, copy, &hash) : -ENOENT;

    if (loaded == 0 && checkpoint_is_signed(copy))
        result->vouch.copy_count++;
    else if (loaded != -ENOENT)
        result->has_unusable_copy = true;
}

static int list(struct verifier *verifier, struct error *err)
{
    const char *directory = verifier->request->directory;

    arena_release(&verifier->arena);
    if (segment_list(&verifier->arena, directory, &verifier->segments, err) < 0)
        return error_result(err);
    verifier->done_bytes = verifier->total_bytes = 0;
    for (size_t i = 0; i < verifier->segments.count; i++) {
        struct stat st;

        if (stat(segment_path(&verifier->arena, directory, verifier->segments.firsts[i]), &st) == 0)
            verifier->total_bytes += (uint64_t)st.st_size;
    }
    return 0;
}

static int read_segment(struct verifier *verifier, size_t index, struct error *err)
{
    const struct verify_request *request = verifier->request;
    struct finding_place place = { verifier->segments.firsts[index], 0 };
    SCOPED(lines_close) struct lines lines = { .fd = -1 };
    int got =
        lines_open(&lines, segment_path(&verifier->arena, request->directory, place.segment), err);

    while (got >= 0 && (got = lines_next(&lines, err)) > 0) {
        /* It is being written, or the next supervisor will cut it off. */
        if (lines.is_unfinished && index + 1 == verifier->segments.count) {
            verifier->result->has_unfinished_line = true;
            break;
        }
        place.line++;
        walk_line(&verifier->walk, lines.text, lines.is_unfinished ? 0 : lines.length, place);
        verifier->done_bytes += lines.length + 1;
        if (++verifier->result->record_count % LINES_A_REPORT == 0 && request->on_progress)
            request->on_progress(request->context, verifier->done_bytes, verifier->total_bytes);
    }
    verifier->result->segment_count += got >= 0;
    return MIN(got, 0);
}

static void start_at(struct verifier *verifier, uint64_t seq)
{
    walk_start(&verifier->walk, seq);
    verifier->result->vouch.start_seq = seq;
    verifier->result->record_count = verifier->result->segment_count = 0;
}

static int read_segments(struct verifier *verifier, struct error *err)
{
    const struct segments *segments = &verifier->segments;

    start_at(verifier, segments->count > 0 ? segments->firsts[0] : 1);
    for (size_t i = 0; i < segments->count;) {
        const uint64_t segment = segments->firsts[i];
        const int result = read_segment(verifier, i++, err);

        if (result == 0)
            continue;
        if (result != -ENOENT || list(verifier, err) < 0)
            return error_result(err);
        /* Rotation has overtaken us. A checkpoint that is still to come must say so. */
        if (segments->count == 0 || segments->firsts[0] <= segment)
            return error_result(err);
        start_at(verifier, segments->firsts[i = 0]);
    }
    walk_end(&verifier->walk);
    return 0;
}

/* Counted from the segment's name, which is right unless an earlier finding says otherwise. */
static struct finding_place place_of(const struct segments *segments, uint64_t seq)
{
    for (size_t i = segments->count; i-- > 0;)
        if (segments->firsts[i] <= seq)
            return (struct finding_place){ segments->firsts[i], seq - segments->firsts[i] + 1 };
    return (struct finding_place){ 0 };
}

static void conclude(struct verifier *verifier)
{
    const struct segments *segments = &verifier->segments;
    struct findings *findings = &verifier->result->findings;
    const uint64_t newest = segments->count > 0 ? segments->firsts[segments->count - 1] : 0;
    const uint64_t next_seq = verifier->walk.next_seq;

    vouch_end(&verifier->result->vouch, next_seq);
    if (newest >= next_seq && !findings_have(findings, FINDING_CUT))
        findings_add(findings, (struct finding){ FINDING_CUT, next_seq, newest,
                                                 .detail = "the newest segment has been emptied" });
    for (size_t i = 0; i < findings->count; i++)
        if (findings->items[i].place.segment == 0)
            findings->items[i].place = place_of(segments, findings->items[i].seq);
    verifier->result->last_seq = next_seq - 1;
}

/* Returns whether rotation may have changed the directory as it was listed, or -errno. */
static int verify_once(const struct verify_request *request, struct verify_result *result,
                       struct error *err)
{
    SCOPED(release)
    struct verifier verifier = {
        request, result,
        .walk = { .findings = &result->findings, .visit = vouch_visit, .context = &result->vouch }
    };

    *result = (struct verify_result){ .vouch = { .findings = &result->findings,
                                                 .keys = *request->keys,
                                                 .exported = request->exported } };
    /* Before the segments, which can then only be further on. */
    load_copy(result, request->directory, CHECKPOINT_ANCHOR_FILE);
    load_copy(result, request->data_dir, CHECKPOINT_LATEST_FILE);
    if (list(&verifier, err) < 0)
        return error_result(err);
    if (verifier.segments.count + result->vouch.copy_count == 0 && !request->exported)
        return error_set(err, ENOENT, "there is no log in %s", request->directory);
    if (read_segments(&verifier, err) < 0)
        return error_result(err);
    conclude(&verifier);
    if (!findings_have(&result->findings, FINDING_REMOVED) || verifier.segments.count == 0)
        return false;

    const uint64_t newest = verifier.segments.firsts[verifier.segments.count - 1];

    return list(&verifier, err) ?: place_of(&verifier.segments, UINT64_MAX).segment > newest;
}

static int check_policies(const char *directory, struct verify_result *result, struct error *err)
{
    SCOPED(arena_release) struct arena arena = { 0 };
    struct policy_files files = { 0 };

    if (policies_list(&arena, directory, &files, err) < 0)
        return error_result(err);
    for (size_t i = 0; i < files.count; i++) {
        const struct chain_hash *name = &files.items[i].name;
        const int matches = policies_check(directory, name, err);

        /* It has just been pruned. */
        if (matches == -ENOENT)
            continue;
        if (matches < 0)
            return matches;
        result->policy_count++;
        if (!matches && result->bad_policy_count++ < VERIFY_MAX_POLICIES)
            result->bad_policies[result->bad_policy_count - 1] = *name;
    }
    return 0;
}

int verify_log(const struct verify_request *request, struct verify_result *out, struct error *err)
{
    int result = 1;

    for (int tries = 0; result > 0 && tries < TRIES; tries++)
        result = verify_once(request, out, err);
    return result < 0 ? result : check_policies(request->directory, out, err);
}

bool verify_is_whole(const struct verify_result *result)
{
    return result->findings.count == 0 && result->bad_policy_count == 0;
}
