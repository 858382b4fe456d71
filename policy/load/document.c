/* policy/load/document.c: build a bounded tree from libyaml's events. */
#include "policy/load/document.h"

#include <search.h>
#include <string.h>

#include "base/arena.h"
#include "base/scope.h"
#include "policy/load/json_pairs.h"
#include "policy/load/syntax.h"
#include "policy/origin.h"

struct weight {
    size_t nodes, bytes;
};

struct anchor {
    const char *name;
    const struct document_node *node;
    struct weight weight;
};

struct builder {
    struct arena *arena;
    struct syntax syntax;
    void *anchors;        /* a tsearch() tree of struct anchor */
    struct weight weight; /* of all that has been read */
    unsigned depth;
};

static int read_node(struct builder *builder, const struct document_node **out, struct error *err);

static void keep(void *in_arena)
{
    (void)in_arena;
}

static void release_tree(void **tree)
{
    tdestroy(*tree, keep);
}

static void release_builder(struct builder *builder)
{
    release_tree(&builder->anchors);
    syntax_close(&builder->syntax);
}

static int compare_anchors(const void *left, const void *right)
{
    return strcmp(((const struct anchor *)left)->name, ((const struct anchor *)right)->name);
}

static int compare_keys(const void *left, const void *right)
{
    return strcmp(((const struct document_node *)left)->text,
                  ((const struct document_node *)right)->text);
}

/* Adds the key to the tree. Returns an equal one that was there already, or NULL. */
static const struct document_node *claim_key(void **keys, const struct document_node *key)
{
    const struct document_node *const *earlier = tfind(key, keys, compare_keys);

    if (earlier)
        return *earlier;
    memory_or_abort(tsearch(key, keys, compare_keys));
    return NULL;
}

static int add_weight(struct builder *builder, struct weight more, struct error *err)
{
    builder->weight.nodes += more.nodes;
    builder->weight.bytes += more.bytes;
    if (builder->weight.nodes <= DOCUMENT_MAX_NODES &&
        builder->weight.bytes <= (size_t)DOCUMENT_MAX_TEXT_MIB << 20)
        return 0;
    return origin_fail(&builder->syntax.origin, err,
                       "the file passes the limit of %d values or %d MiB of text, with each alias "
                       "counted as a copy; use fewer rules and aliases",
                       DOCUMENT_MAX_NODES, DOCUMENT_MAX_TEXT_MIB);
}

static int read_alias(struct builder *builder, const struct document_node **out, struct error *err)
{
    const struct anchor wanted = { .name = (char *)builder->syntax.event.data.alias.anchor };
    const struct anchor *const *found = tfind(&wanted, &builder->anchors, compare_anchors);

    if (!found)
        return origin_fail(&builder->syntax.origin, err,
                           "YAML reads *%.80s as an alias, and no &%.80s ends before it; if it is "
                           "a pattern, put it in quotes",
                           wanted.name, wanted.name);
    *out = (*found)->node;
    return add_weight(builder, (*found)->weight, err);
}

static int read_text(struct builder *builder, struct document_node *node, struct error *err)
{
    static const char *const nulls[] = { "", "~", "null", "Null", "NULL" };
    const yaml_event_t *event = &builder->syntax.event;
    const yaml_scalar_style_t style = event->data.scalar.style;
    const char *text = (char *)event->data.scalar.value;

    if (strlen(text) != event->data.scalar.length)
        return origin_fail(&node->origin, err, "text cannot hold a NUL character; remove it");
    node->kind = DOCUMENT_TEXT;
    node->text = arena_strdup(builder->arena, text);
    node->is_plain = style == YAML_PLAIN_SCALAR_STYLE && !event->data.scalar.tag;
    node->is_joined = (node->is_plain || style == YAML_FOLDED_SCALAR_STYLE) &&
                      event->start_mark.line != event->end_mark.line && strchr(text, ' ');
    for (size_t i = 0; node->is_plain && i < COUNT_OF(nulls); i++)
        if (strcmp(text, nulls[i]) == 0)
            node->kind = DOCUMENT_NULL;
    return add_weight(builder, (struct weight){ .bytes = event->data.scalar.length }, err);
}

static int read_list(struct builder *builder, struct document_node *list, struct error *err)
{
    list->kind = DOCUMENT_LIST;
    while (syntax_next(&builder->syntax, err) == 0) {
        struct document_entry entry = { 0 };

        if (builder->syntax.event.type == YAML_SEQUENCE_END_EVENT)
            return 0;
        if (read_node(builder, &entry.value, err) < 0)
            break;
        ARENA_APPEND(builder->arena, list->entries, list->count, entry);
    }
    return error_result(err);
}

/* The map's own keys win over merged ones, and an earlier merged map over a later one. */
static int merge(struct arena *arena, struct document_node *map, void **keys,
                 const struct document_entry *from, struct error *err)
{
    const bool is_list = from->value->kind == DOCUMENT_LIST;

    for (size_t i = 0; i < (is_list ? from->value->count : 1); i++) {
        const struct document_node *other = is_list ? from->value->entries[i].value : from->value;

        if (other->kind != DOCUMENT_MAP)
            return origin_fail(&from->key->origin, err,
                               "<< merges only maps; write <<: *name, where &name marks a map");
        for (size_t k = 0; k < other->count; k++)
            if (!claim_key(keys, other->entries[k].key))
                ARENA_APPEND(arena, map->entries, map->count, other->entries[k]);
    }
    return 0;
}

static int read_pair(struct builder *builder, void **keys, struct document_entry *out,
                     struct error *err)
{
    const struct policy_origin origin = builder->syntax.origin;

    if (read_node(builder, &out->key, err) < 0)
        return error_result(err);
    if (out->key->kind == DOCUMENT_LIST || out->key->kind == DOCUMENT_MAP)
        return origin_fail(&origin, err,
                           "a list or map cannot be a key; put text that starts with [ or { in "
                           "quotes");

    const struct document_node *earlier = claim_key(keys, out->key);
    if (earlier)
        return origin_fail(&origin, err,
                           "repeated key '%.80s' (first on line %u); join the two into one",
                           earlier->text, earlier->origin.line);
    if (syntax_next(&builder->syntax, err) < 0)
        return error_result(err);
    return read_node(builder, &out->value, err);
}

static int read_map(struct builder *builder, struct document_node *map, struct error *err)
{
    SCOPED(release_tree) void *keys = NULL;
    struct document_entry merged = { 0 };

    map->kind = DOCUMENT_MAP;
    while (syntax_next(&builder->syntax, err) == 0) {
        struct document_entry entry = { 0 };

        if (builder->syntax.event.type == YAML_MAPPING_END_EVENT)
            return merged.key ? merge(builder->arena, map, &keys, &merged, err) : 0;
        if (read_pair(builder, &keys, &entry, err) < 0)
            break;
        if (entry.key->is_plain && strcmp(entry.key->text, "<<") == 0)
            merged = entry;
        else
            ARENA_APPEND(builder->arena, map->entries, map->count, entry);
    }
    return error_result(err);
}

static int read_content(struct builder *builder, struct document_node *node, struct error *err)
{
    const yaml_event_type_t type = builder->syntax.event.type;

    if (add_weight(builder, (struct weight){ .nodes = 1 }, err) < 0)
        return error_result(err);
    if (type == YAML_SCALAR_EVENT)
        return read_text(builder, node, err);
    /* This also bounds libyaml, whose time for each token grows with the depth. */
    if (builder->depth == DOCUMENT_MAX_DEPTH)
        return origin_fail(&node->origin, err,
                           "lists and maps are nested past the limit of %d levels; flatten them",
                           DOCUMENT_MAX_DEPTH);

    builder->depth++;
    const int result = type == YAML_SEQUENCE_START_EVENT ? read_list(builder, node, err)
                                                         : read_map(builder, node, err);
    builder->depth--;
    return result;
}

static void define_anchor(struct builder *builder, const struct anchor *anchor)
{
    struct anchor *copy = arena_copy(builder->arena, anchor, sizeof(*anchor));
    struct anchor **slot = memory_or_abort(tsearch(copy, &builder->anchors, compare_anchors));

    *slot = copy;
}

/* Reads the node that the current event starts. An anchor counts only once its node has ended, so
 * the tree has no cycle. */
static int read_node(struct builder *builder, const struct document_node **out, struct error *err)
{
    if (builder->syntax.event.type == YAML_ALIAS_EVENT)
        return read_alias(builder, out, err);

    const char *written = syntax_anchor(&builder->syntax);
    const char *name = written ? arena_strdup(builder->arena, written) : NULL;
    const struct weight before = builder->weight;
    struct document_node *node = ARENA_NEW(builder->arena, struct document_node);

    node->text = "";
    node->origin = builder->syntax.origin;
    node->is_anchored = name != NULL;
    if (read_content(builder, node, err) < 0)
        return error_result(err);
    if (name)
        define_anchor(builder, &(struct anchor){ name,
                                                 node,
                                                 { builder->weight.nodes - before.nodes,
                                                   builder->weight.bytes - before.bytes } });
    *out = node;
    return 0;
}

int document_parse(struct arena *arena, const struct policy_origin *file, const char *bytes,
                   size_t size, const struct document_node **out, struct error *err)
{
    SCOPED(release_builder) struct builder builder = { .arena = arena };

    bytes = json_pairs_join(arena, bytes, &size);
    if (syntax_open(&builder.syntax, file, bytes, size, err) < 0)
        return error_result(err);

    const struct document_node empty = { .text = "", .origin = builder.syntax.origin };
    const struct document_node *root = arena_copy(arena, &empty, sizeof(empty));

    if (syntax_next(&builder.syntax, err) < 0)
        return error_result(err);
    if (builder.syntax.event.type != YAML_STREAM_END_EVENT &&
        (read_node(&builder, &root, err) < 0 || syntax_next(&builder.syntax, err) < 0))
        return error_result(err);
    *out = root;
    return 0;
}
