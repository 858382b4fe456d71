/* exporters/stream.h: write to a TCP or TLS connection whose peer never answers. */
#pragma once
#include "exporters/wire.h"

/* `wire` starts zeroed. It connects if need be, and succeeds once the peer's kernel has
 * acknowledged every byte. After a failure, the next call starts a new connection. */
int stream_send(struct wire *wire, const struct destination_settings *settings, const char *bytes,
                size_t size, struct error *err);
