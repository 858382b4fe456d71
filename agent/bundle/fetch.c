/* agent/bundle/fetch.c: ask the server whether the bundle has changed, and get it if so. */
#include "agent/bundle/fetch.h"

#include <sodium/crypto_hash_sha256.h>
#include <string.h>

#include "agent/bundle/web.h"
#include "base/arena.h"
#include "base/error.h"
#include "base/scope.h"
#include "bundle/tar.h"
#include "config/minisign.h"
#include "sandbox/record.h"

static bool is_same(ProtobufCBinaryData left, ProtobufCBinaryData right)
{
    return left.len == right.len && (left.len == 0 || memcmp(left.data, right.data, left.len) == 0);
}

static int refuse_status(long status, const char *what, struct error *err)
{
    return error_set(err, EIO, "the server answered HTTP %ld for the %s%s", status, what,
                     status == WEB_NOT_FOUND      ? "; check the URL's path"
                     : status == WEB_UNAUTHORIZED ? "; check the token"
                     : status == WEB_FORBIDDEN    ? "; check that it exists and may be read"
                                                  : "");
}

/* A bucket that may not be listed says "forbidden" of what is not there. */
static int get_signature(struct web *web, BundleFetched *out, struct error *err)
{
    struct web_reply reply;

    if (web_get(web, web->route->signature_url, "", MINISIGN_MAX_FILE, &reply, err) < 0)
        return error_result(err);
    if (reply.status != WEB_OK && reply.status != WEB_NOT_FOUND && reply.status != WEB_FORBIDDEN)
        return refuse_status(reply.status, "signature", err);
    if (reply.status != WEB_OK)
        out->problem = arena_printf(
            web->arena, "the server answered HTTP %ld for it%s", reply.status,
            reply.status == WEB_FORBIDDEN ? "; a pre-signed url needs a signature_url" : "");
    else if (reply.is_oversized)
        out->problem = "what the server has in its place is too large to be one";
    out->seen->signature = reply.body;
    return 0;
}

static int get_archive(struct web *web, const BundleSeen *last, BundleFetched *out,
                       struct error *err)
{
    struct web_reply reply;

    if (web_get(web, web->route->url, last->etag, SHELF_MAX_MIB << 20, &reply, err) < 0)
        return error_result(err);
    if (reply.status == WEB_NOT_MODIFIED && last->etag[0]) {
        out->outcome = BUNDLE_FETCHED__OUTCOME__UNCHANGED;
        return 0;
    }
    if (reply.status != WEB_OK)
        return refuse_status(reply.status, "bundle", err);

    const ProtobufCBinaryData hash = { crypto_hash_sha256_BYTES,
                                       arena_alloc(web->arena, crypto_hash_sha256_BYTES) };

    out->seen->etag = reply.etag;
    if (reply.is_oversized) {
        tar_refuse_size(err);
        out->problem = arena_strdup(web->arena, err->text);
        out->seen->sha256.len = 0;
        out->outcome = BUNDLE_FETCHED__OUTCOME__OVERSIZED;
        return 0;
    }
    crypto_hash_sha256(hash.data, reply.body.data, reply.body.len);
    out->outcome = is_same(hash, last->sha256) ? BUNDLE_FETCHED__OUTCOME__UNCHANGED
                                               : BUNDLE_FETCHED__OUTCOME__CHANGED;
    out->seen->sha256 = hash;
    out->archive = reply.body;
    return 0;
}

static int poll_server(struct web *web, const BundleFetch *job, BundleFetched *out,
                       struct error *err)
{
    const BundleSeen nothing = BUNDLE_SEEN__INIT;

    if (get_archive(web, job->seen, out, err) < 0)
        return error_result(err);
    if (out->outcome == BUNDLE_FETCHED__OUTCOME__CHANGED)
        return get_signature(web, out, err);
    if (out->outcome == BUNDLE_FETCHED__OUTCOME__OVERSIZED || !job->awaits_signature)
        return 0;
    if (get_signature(web, out, err) < 0)
        return error_result(err);
    return is_same(out->seen->signature, job->seen->signature)
               ? 0
               : get_archive(web, &nothing, out, err);
}

BundleFetched *fetch_bundle(struct arena *arena, const BundleFetch *job)
{
    SCOPED(web_close) struct web web = { 0 };
    BundleFetched *out = RECORD_NEW(arena, BundleFetched, bundle_fetched);
    struct error err;

    out->seen = (BundleSeen *)record_copy(arena, &job->seen->base);
    web_open(&web, arena, job->route);
    if (poll_server(&web, job, out, &err) < 0) {
        out->outcome = BUNDLE_FETCHED__OUTCOME__FAILED;
        out->problem = arena_strdup(arena, err.text);
    }
    if (out->outcome != BUNDLE_FETCHED__OUTCOME__CHANGED)
        out->archive.len = 0;
    return out;
}
