/* bundle/tar.h: a bundle's files as a plain tar archive. Nothing here touches a file system. */
#pragma once
#include <protobuf-c/protobuf-c.h>

#include "bundle/shelf.h"

/* The same names and texts always give the same bytes. It sorts the shelf. */
int tar_pack(struct shelf *shelf, ProtobufCBinaryData *out, struct error *err);

/* Takes regular files, passes over directories, and refuses all else. -EFBIG past a limit. */
int tar_unpack(ProtobufCBinaryData archive, struct shelf *shelf, struct error *err);

/* Describes an archive that passes SHELF_MAX_MIB, and returns -EFBIG. */
int tar_refuse_size(struct error *err);
