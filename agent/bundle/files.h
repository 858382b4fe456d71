/* agent/bundle/files.h: the files that the commands read and write. Messages name them. */
#pragma once
#include <protobuf-c/protobuf-c.h>
#include <sys/types.h>

struct arena;
struct error;

/* A pipe will do, and - is stdin. A NUL follows the bytes. */
int files_read(struct arena *arena, const char *path, size_t limit, ProtobufCBinaryData *out,
               struct error *err);

/* Fails if the file exists. */
int files_create(const char *path, const char *text, mode_t mode, struct error *err);

/* A server that publishes `path` sees the old file or the new one, and never a part. */
int files_replace(const char *path, const void *bytes, size_t size, struct error *err);
