/* sandbox/record.c: protobuf messages that live in an arena. */
#include "sandbox/record.h"

#include "base/arena.h"

static void *allocate(void *arena, size_t size)
{
    return arena_alloc(arena, size);
}

static void keep(void *arena, void *memory)
{
    (void)arena;
    (void)memory;
}

ProtobufCMessage *record_new(struct arena *arena, const ProtobufCMessageDescriptor *type)
{
    ProtobufCMessage *message = arena_alloc(arena, type->sizeof_message);

    protobuf_c_message_init(type, message);
    return message;
}

ProtobufCMessage *record_unpack(struct arena *arena, const ProtobufCMessageDescriptor *type,
                                const void *bytes, size_t size)
{
    ProtobufCAllocator allocator = { allocate, keep, arena };

    return protobuf_c_message_unpack(type, &allocator, size, bytes);
}

ProtobufCBinaryData record_pack(struct arena *arena, const ProtobufCMessage *message)
{
    uint8_t *bytes = arena_alloc(arena, protobuf_c_message_get_packed_size(message));

    return (ProtobufCBinaryData){ protobuf_c_message_pack(message, bytes), bytes };
}
