/* config/heartbeat_key.h: the `heartbeat` key of the host's configuration. */
#pragma once
#include <stdint.h>

struct error;
struct schema_field;

/* As a HostConfig's `heartbeat_ms`. */
#define HEARTBEAT_KEY_OFF UINT64_MAX

int heartbeat_key_read(const struct schema_field *field, struct error *err);
