/* sandbox/record.h: protobuf messages that live in an arena. */
#pragma once
#include <protobuf-c/protobuf-c.h>

struct arena;

/* An empty message: RECORD_NEW(arena, MountStep, mount_step). */
#define RECORD_NEW(arena, Type, type) ((Type *)record_new((arena), &type##__descriptor))
ProtobufCMessage *record_new(struct arena *arena, const ProtobufCMessageDescriptor *type);

/* NULL if the bytes are no such message. */
ProtobufCMessage *record_unpack(struct arena *arena, const ProtobufCMessageDescriptor *type,
                                const void *bytes, size_t size);

ProtobufCBinaryData record_pack(struct arena *arena, const ProtobufCMessage *message);
