/* agent/hook/facts.c: copy what an engine says of a container into a Target. */
#include "agent/hook/facts.h"

#include <fcntl.h>
#include <string.h>

#include "base/arena.h"
#include "base/error.h"
#include "base/file.h"
#include "base/scope.h"
#include "base/text.h"
#include "sandbox/record.h"

#define ID_PREFIX "sha256:"

enum { MAX_FILE = 64 << 20, ID_LENGTH = 64 };

Target *facts_new(struct arena *arena, const char *id)
{
    Target *target = RECORD_NEW(arena, Target, target);

    target->container = RECORD_NEW(arena, Container, container);
    target->container->id = arena_strdup(arena, id);
    return target;
}

void facts_set_name(struct arena *arena, Target *target, const char *name)
{
    target->container->name = arena_strdup(arena, name + (name[0] == '/'));
}

void facts_add_words(struct arena *arena, char ***items, size_t *count, const cJSON *array)
{
    for (const cJSON *word = cJSON_IsArray(array) ? array->child : NULL; word; word = word->next)
        if (cJSON_IsString(word))
            ARENA_APPEND(arena, *items, *count, arena_strdup(arena, word->valuestring));
}

static const char *digits_of(const char *id)
{
    return text_starts_with(id, ID_PREFIX) ? id + strlen(ID_PREFIX) : id;
}

bool facts_is_image_id(const char *image, const char *image_id)
{
    const char *digits = digits_of(image);

    return text_starts_with(digits_of(image_id), digits) ||
           (strlen(digits) == ID_LENGTH && strspn(digits, "0123456789abcdef") == ID_LENGTH);
}

void facts_add_image(struct arena *arena, Target *target, const char *image, const char *image_id)
{
    if (facts_is_image_id(image, image_id) || text_starts_with(image, "<none>"))
        return;
    for (size_t i = 0; i < target->n_images; i++)
        if (strcmp(target->images[i], image) == 0)
            return;
    ARENA_APPEND(arena, target->images, target->n_images, arena_strdup(arena, image));
    target->container->image = target->images[0];
}

void facts_add_images(struct arena *arena, Target *target, const cJSON *array)
{
    for (const cJSON *name = cJSON_IsArray(array) ? array->child : NULL; name; name = name->next)
        if (cJSON_IsString(name))
            facts_add_image(arena, target, name->valuestring, "");
}

void facts_set_labels(struct arena *arena, Target *target, const cJSON *object)
{
    target->has_labels = true;
    for (const cJSON *item = cJSON_IsObject(object) ? object->child : NULL; item;
         item = item->next) {
        Label *label = RECORD_NEW(arena, Label, label);

        label->key = arena_strdup(arena, item->string);
        label->value = arena_strdup(arena, cJSON_GetStringValue(item) ?: "");
        ARENA_APPEND(arena, target->labels, target->n_labels, label);
    }
}

int facts_read(const char *path, cJSON **out, struct error *err)
{
    SCOPED(arena_release) struct arena arena = { 0 };
    char *text = NULL;
    const int result = file_read(&arena, AT_FDCWD, path, MAX_FILE, &text, NULL);

    if (result < 0)
        return error_set(err, -result, "cannot read %s: %s", path, strerror(-result));

    cJSON *json = cJSON_Parse(text);

    if (!json)
        return error_set(err, EBADMSG, "%s is not JSON", path);
    *out = json;
    return 0;
}
