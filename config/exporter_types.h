/* config/exporter_types.h: what each type of exporter needs, and what it takes for granted. */
#pragma once
#include "policy/load/document.h"
#include "sandbox/export.pb-c.h"

struct policy_words exporter_types_names(struct arena *arena);

/* Checks that the keys of `entry`, which have been read into `exporter`, fit its type and each
 * other, and fills in the defaults. */
int exporter_types_complete(struct arena *arena, const struct document_node *entry,
                            Exporter *exporter, struct error *err);
