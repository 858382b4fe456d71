/* config/heartbeat_key.c: the `heartbeat` key of the host's configuration. */
#include "config/heartbeat_key.h"

#include <stdbool.h>
#include <string.h>

#include "config/draft.h"
#include "policy/load/schema.h"
#include "policy/origin.h"
#include "policy/quantity.h"

enum { SHORTEST_MS = 1000, LONGEST_MS = 24 * 60 * 60 * 1000 };

int heartbeat_key_read(const struct schema_field *field, struct error *err)
{
    HostConfig *config = ((struct config_draft *)field->context)->config;
    const char *text = field->value->text;

    if (field->value->kind == DOCUMENT_NULL)
        return 0;
    /* Tools that read YAML 1.1, such as Helm, write `off` back as `false`. */
    if (strcmp(text, "off") == 0 || strcmp(text, "false") == 0)
        config->heartbeat_ms = HEARTBEAT_KEY_OFF;
    else if (quantity_parse_duration(text, &config->heartbeat_ms, err) < 0 ||
             config->heartbeat_ms < SHORTEST_MS || config->heartbeat_ms > LONGEST_MS)
        return origin_fail(&field->value->origin, err,
                           "%s takes an interval from 1s to 1d; write 'heartbeat: 5m', or "
                           "'heartbeat: off'",
                           field->name);
    return 0;
}
