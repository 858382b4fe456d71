/* tests/fuzz/protocol/script.c: split an input, and mutate it a field at a time. */
#include "tests/fuzz/protocol/script.h"

#include <endian.h>
#include <string.h>

#include "base/arena.h"
#include "base/file.h"
#include "base/scope.h"
#include "protocol/compiler.pb-c.h"
#include "protocol/messages.pb-c.h"
#include "protocol/resolver.pb-c.h"
#include "sandbox/record.h"

enum { GROWTH_BYTES = 64, MARK_BYTES = sizeof(SCRIPT_MARK) - 1 };

size_t LLVMFuzzerMutate(uint8_t *data, size_t size, size_t room);
size_t LLVMFuzzerCustomMutator(uint8_t *data, size_t size, size_t room, unsigned seed);

static const ProtobufCMessageDescriptor *const types[SCRIPT_PARTS] = {
    [SCRIPT_REQUEST] = &message__descriptor,          [SCRIPT_COMPILED] = &compiled__descriptor,
    [SCRIPT_RESOLVED] = &resolver_report__descriptor, [SCRIPT_LATER_REQUEST] = &message__descriptor,
    [SCRIPT_RECOMPILED] = &compiled__descriptor,
};

struct script script_split(const uint8_t *data, size_t size)
{
    struct script script;

    for (size_t i = 0, at = 0; i < SCRIPT_PARTS; i++) {
        const uint8_t *mark = memmem(data + at, size - at, SCRIPT_MARK, MARK_BYTES);
        const size_t end = mark ? (size_t)(mark - data) : size;

        script.parts[i] = (ProtobufCBinaryData){ end - at, (uint8_t *)data + at };
        at = mark ? end + MARK_BYTES : size;
    }
    return script;
}

void script_send(int fd, ProtobufCBinaryData part)
{
    const uint32_t size_le = htole32((uint32_t)part.len);

    if (file_write_fd(fd, &size_le, sizeof(size_le)) < 0 ||
        file_write_fd(fd, part.data, part.len) < 0)
        abort();
}

/* Followed by a NUL. */
static ProtobufCBinaryData mutated(struct arena *arena, const void *bytes, size_t size)
{
    uint8_t *copy = arena_alloc(arena, size + GROWTH_BYTES + 1);

    memcpy(copy, bytes ?: "", size);
    size = LLVMFuzzerMutate(copy, size, size + GROWTH_BYTES);
    copy[size] = '\0';
    return (ProtobufCBinaryData){ size, copy };
}

static size_t size_of(ProtobufCType type)
{
    switch (type) {
    case PROTOBUF_C_TYPE_BYTES:
        return sizeof(ProtobufCBinaryData);
    case PROTOBUF_C_TYPE_STRING:
    case PROTOBUF_C_TYPE_MESSAGE:
        return sizeof(void *);
    case PROTOBUF_C_TYPE_INT64:
    case PROTOBUF_C_TYPE_SINT64:
    case PROTOBUF_C_TYPE_SFIXED64:
    case PROTOBUF_C_TYPE_UINT64:
    case PROTOBUF_C_TYPE_FIXED64:
    case PROTOBUF_C_TYPE_DOUBLE:
        return sizeof(uint64_t);
    default:
        return sizeof(uint32_t);
    }
}

/* One element of a list, which may be new; or the member that a oneof now has. */
static void *choose_value(struct arena *arena, char *message, const ProtobufCFieldDescriptor *field,
                          unsigned *seed)
{
    void *value = message + field->offset, *quantifier = message + field->quantifier_offset;
    const size_t size = size_of(field->type);

    if ((field->flags & PROTOBUF_C_FIELD_FLAG_ONEOF) && *(uint32_t *)quantifier != field->id) {
        *(uint32_t *)quantifier = field->id;
        memset(value, 0, size);
    }
    if (field->label != PROTOBUF_C_LABEL_REPEATED)
        return value;

    size_t *count = quantifier;
    char **items = value, *longer = arena_alloc(arena, (*count + 1) * size);
    const size_t index = (size_t)rand_r(seed) % (*count + 1);

    *items = memcpy(longer, *items ?: "", *count * size);
    *count = index == *count || rand_r(seed) % 4 == 0 ? index + 1 : *count;
    return longer + index * size;
}

static const ProtobufCFieldDescriptor *choose_field(const ProtobufCMessage *message, unsigned *seed)
{
    const ProtobufCMessageDescriptor *type = message->descriptor;
    const ProtobufCFieldDescriptor *field = &type->fields[(unsigned)rand_r(seed) % type->n_fields];

    if (!(field->flags & PROTOBUF_C_FIELD_FLAG_ONEOF) || rand_r(seed) % 4 == 0)
        return field;

    const void *chosen = (const char *)message + field->quantifier_offset;

    return protobuf_c_message_descriptor_get_field(type, *(const uint32_t *)chosen) ?: field;
}

static void mutate_field(struct arena *arena, ProtobufCMessage *message, unsigned *seed)
{
    while (message->descriptor->n_fields > 0) {
        const ProtobufCFieldDescriptor *field = choose_field(message, seed);
        void *value = choose_value(arena, (char *)message, field, seed);
        ProtobufCMessage **inner = value;
        ProtobufCBinaryData *bytes = value;
        char **text = value;

        if (field->type == PROTOBUF_C_TYPE_MESSAGE) {
            if (!*inner || rand_r(seed) % 16 == 0)
                *inner = record_new(arena, field->descriptor);
            message = *inner;
            continue;
        }
        if (field->type == PROTOBUF_C_TYPE_STRING)
            *text = (char *)mutated(arena, *text, strlen(*text ?: "")).data;
        else if (field->type == PROTOBUF_C_TYPE_BYTES)
            *bytes = mutated(arena, bytes->data, bytes->len);
        else
            LLVMFuzzerMutate(value, size_of(field->type), size_of(field->type));
        return;
    }
}

/* A byte added to or taken from a nested message would nearly always spoil the lengths around it.
 */
size_t LLVMFuzzerCustomMutator(uint8_t *data, size_t size, size_t room, unsigned seed)
{
    SCOPED(arena_release) struct arena arena = { 0 };
    struct script script = script_split(arena_copy(&arena, data, size), size);
    const size_t which = (size_t)rand_r(&seed) % SCRIPT_PARTS;
    ProtobufCBinaryData *part = &script.parts[which];
    ProtobufCMessage *message =
        types[which] ? record_unpack(&arena, types[which], part->data, part->len) : NULL;
    size_t total = 0;

    if (rand_r(&seed) % 4 == 0)
        return LLVMFuzzerMutate(data, size, room);
    if (message)
        mutate_field(&arena, message, &seed);
    *part = message ? record_pack(&arena, message) : mutated(&arena, part->data, part->len);
    for (size_t i = 0; i < SCRIPT_PARTS && total + script.parts[i].len + MARK_BYTES <= room; i++) {
        memcpy(mempcpy(data + total, script.parts[i].data, script.parts[i].len), SCRIPT_MARK,
               MARK_BYTES);
        total += script.parts[i].len + MARK_BYTES;
    }
    return total;
}
