/* sandbox/record.h: protobuf messages that live in an arena. */
#pragma once
#include <protobuf-c/protobuf-c.h>

struct arena;
struct error;

/* An empty message: RECORD_NEW(arena, MountStep, mount_step). */
#define RECORD_NEW(arena, Type, type) ((Type *)record_new((arena), &type##__descriptor))
ProtobufCMessage *record_new(struct arena *arena, const ProtobufCMessageDescriptor *type);

/* NULL if the bytes are no such message. */
ProtobufCMessage *record_unpack(struct arena *arena, const ProtobufCMessageDescriptor *type,
                                const void *bytes, size_t size);

ProtobufCBinaryData record_pack(struct arena *arena, const ProtobufCMessage *message);

/* A copy that shares nothing with `message`. */
ProtobufCMessage *record_copy(struct arena *arena, const ProtobufCMessage *message);

/* Stores a message in a file, and reads it back. The version of what is stored is in its field 1;
 * any but RECORD_VERSION gives -EPROTO. */
enum { RECORD_VERSION = 1 };
int record_save(int dir_fd, const char *name, const ProtobufCMessage *message, struct error *err);
int record_load(struct arena *arena, int dir_fd, const char *name,
                const ProtobufCMessageDescriptor *type, ProtobufCMessage **out, struct error *err);
