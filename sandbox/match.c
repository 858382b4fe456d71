/* sandbox/match.c: which entry of the host's `containers` a container falls under. */
#include "sandbox/match.h"

#include <fnmatch.h>
#include <sodium/crypto_shorthash.h>
#include <stdbool.h>
#include <string.h>

#include "base/arena.h"
#include "base/scope.h"
#include "sandbox/match_pod.h"
#include "sandbox/record.h"

#define HUB "docker.io/"
#define OFFICIAL "library/"
#define LOCAL "localhost/"

static bool starts(const char *text, const char *prefix)
{
    return strncmp(text, prefix, strlen(prefix)) == 0;
}

static const char *without(const char *text, const char *prefix)
{
    return text + (starts(text, prefix) ? strlen(prefix) : 0);
}

/* Docker's own test. */
static bool has_registry(const char *name)
{
    const size_t first = strcspn(name, "/");

    return name[first] && (strcspn(name, ".:") < first || starts(name, LOCAL));
}

static const char *with_usual_hub(const char *name)
{
    return starts(name, "index." HUB) ? without(name, "index.") : name;
}

/* Docker leaves out the registry that Podman and containerd put in. The long spellings are tried
 * only by a glob that speaks of a registry, or "d*" would take in all of docker.io. */
static bool fits(struct arena *arena, const char *glob, const char *name, const char *suffix)
{
    const bool is_on_hub = !has_registry(name) || starts(name, HUB);
    const char *path = is_on_hub ? without(without(name, HUB), OFFICIAL) : without(name, LOCAL);
    const char *brief = arena_printf(arena, "%s%s", path, suffix);
    const char *full =
        is_on_hub ? arena_printf(arena, HUB "%s%s", strchr(path, '/') ? "" : OFFICIAL, brief)
                  : arena_printf(arena, "%s%s", name, suffix);

    if (starts(glob, OFFICIAL))
        glob = arena_printf(arena, HUB "%s", glob);
    if (fnmatch(glob, brief, 0) == 0 ||
        ((has_registry(glob) || glob[0] == '*') && fnmatch(glob, full, 0) == 0))
        return true;
    if (is_on_hub && starts(glob, HUB))
        return fnmatch(without(glob, HUB), brief, 0) == 0;
    /* What Podman builds as localhost/app, Docker builds as app. */
    return !has_registry(name) && starts(glob, LOCAL) && !starts(glob, LOCAL "*") &&
           fnmatch(without(glob, LOCAL), brief, 0) == 0;
}

/* A glob with no tag takes every tag, and an image with neither tag nor digest has "latest". */
static bool is_image(const char *glob, const char *image)
{
    SCOPED(arena_release) struct arena arena = { 0 };
    const char *digest = strchrnul(image, '@');
    char *name = arena_strndup(&arena, image, (size_t)(digest - image));
    char *colon = strchrnul(basename(name), ':');
    const char *tag = *colon ? arena_strdup(&arena, colon) : *digest ? ":" : ":latest";
    const char *suffixes[] = { "", tag, digest, arena_printf(&arena, "%s%s", tag, digest) };
    const size_t count = strchr(glob, '@') ? COUNT_OF(suffixes) : strchr(glob, ':') ? 2 : 1;

    *colon = '\0';
    for (size_t i = 0; i < count; i++)
        if (fits(&arena, with_usual_hub(glob), with_usual_hub(name), suffixes[i]))
            return true;
    return false;
}

static bool has_image(const Target *target, const char *glob)
{
    for (size_t i = 0; i < target->n_images; i++)
        if (is_image(glob, target->images[i]))
            return true;
    return false;
}

static bool has_label(const Target *target, const Label *wanted)
{
    for (size_t i = 0; i < target->n_labels; i++)
        if (strcmp(target->labels[i]->key, wanted->key) == 0)
            return fnmatch(wanted->value, target->labels[i]->value, 0) == 0;
    return false;
}

static enum match_result match_rule(const HostConfig *config, const ContainerRule *rule,
                                    const Target *target)
{
    const char *name = target->container ? target->container->name : "";

    if (rule->pod)
        return match_pod(config, rule->pod, target);
    if ((rule->image[0] && target->n_images > 0 && !has_image(target, rule->image)) ||
        (rule->name[0] && name[0] && fnmatch(rule->name, name, 0) != 0))
        return MATCH_NONE;
    for (size_t i = 0; target->has_labels && i < rule->n_labels; i++)
        if (!has_label(target, rule->labels[i]))
            return MATCH_NONE;
    return (rule->image[0] && target->n_images == 0) || (rule->name[0] && !name[0]) ||
                   (rule->n_labels > 0 && !target->has_labels)
               ? MATCH_UNSURE
               : MATCH_FOUND;
}

enum match_result match_container(const HostConfig *config, const Target *target,
                                  const ContainerRule **out)
{
    for (size_t i = 0; i < config->n_containers; i++) {
        const enum match_result result = match_rule(config, config->containers[i], target);

        if (result != MATCH_NONE) {
            *out = config->containers[i];
            return result;
        }
    }
    return MATCH_NONE;
}

uint64_t match_fingerprint(const HostConfig *config)
{
    SCOPED(arena_release) struct arena arena = { 0 };
    HostConfig only = HOST_CONFIG__INIT;
    uint64_t hash;

    only.containers = config->containers;
    only.n_containers = config->n_containers;

    const ProtobufCBinaryData packed = record_pack(&arena, &only.base);

    crypto_shorthash((uint8_t *)&hash, packed.data, packed.len,
                     (const uint8_t[crypto_shorthash_KEYBYTES]){ 0 });
    return hash;
}
