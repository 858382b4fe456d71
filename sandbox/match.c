/* sandbox/match.c: which entry of the host's `containers` a container falls under. */
#include "sandbox/match.h"

#include <fnmatch.h>
#include <stdbool.h>
#include <string.h>

#include "base/arena.h"
#include "base/scope.h"

/* Engines spell one image in several ways, and leave these out or put them in. */
static const char *const usual_registries[] = {
    "docker.io/library/", "docker.io/", "index.docker.io/library/",
    "index.docker.io/",   "localhost/", "library/"
};

static const char *without_registry(const char *image)
{
    for (size_t i = 0; i < COUNT_OF(usual_registries); i++)
        if (strncmp(image, usual_registries[i], strlen(usual_registries[i])) == 0)
            return image + strlen(usual_registries[i]);
    return image;
}

static bool fits(const char *glob, const char *image)
{
    /* Or a glob for all of one registry would take in every other. */
    const char *short_glob = without_registry(glob)[0] == '*' ? glob : without_registry(glob);

    return fnmatch(glob, image, 0) == 0 || fnmatch(short_glob, without_registry(image), 0) == 0;
}

/* A glob with no tag takes every tag, and an image with none has "latest". */
static bool is_image(const char *glob, const char *image)
{
    SCOPED(arena_release) struct arena arena = { 0 };
    const char *tagged = arena_strndup(&arena, image, strcspn(image, "@"));
    const char *tag = strchr(basename(tagged), ':');

    return fits(glob, image) || fits(glob, tagged) ||
           fits(glob, tag ? arena_strndup(&arena, tagged, (size_t)(tag - tagged))
                          : arena_printf(&arena, "%s:latest", tagged));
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

static enum match_result match_rule(const ContainerRule *rule, const Target *target)
{
    const char *name = target->container ? target->container->name : "";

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
        const enum match_result result = match_rule(config->containers[i], target);

        if (result != MATCH_NONE) {
            *out = config->containers[i];
            return result;
        }
    }
    return MATCH_NONE;
}
