/* tests/fuzz/protocol/script.h: one input, as all that picketd's peers say during a run. */
#pragma once
#include <protobuf-c/protobuf-c.h>

/* In the order in which they are said. SCRIPT_MARK stands between two. */
enum script_part {
    SCRIPT_REQUEST,
    SCRIPT_COMPILED,
    SCRIPT_RESOLVED,
    SCRIPT_LATER_REQUEST, /* from a second client, while the first one's sandbox runs */
    SCRIPT_RECOMPILED,
    SCRIPT_PATH, /* what the sandbox is refused */
    SCRIPT_PARTS,
};

#define SCRIPT_MARK "\n--\n"

struct script {
    ProtobufCBinaryData parts[SCRIPT_PARTS];
};

/* The parts borrow the bytes. Those that are missing are empty. */
struct script script_split(const uint8_t *data, size_t size);

/* Writes a frame that holds the part. */
void script_send(int fd, ProtobufCBinaryData part);
