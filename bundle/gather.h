/* bundle/gather.h: find the files that a bundle's policy is made of, for the loader to read. */
#pragma once
#include "bundle/shelf.h"
#include "policy/load/document.h"

/* Where the loader believes that bundles lie. Nothing is there, and no sandbox may look. */
#define GATHER_DIRECTORY "/var/lib/picket"

struct gather {
    struct shelf *shelf;
    const char *label;             /* before each file's name: "bundle:NAME/" */
    struct policy_source *sources; /* a file comes once for each way that its path is spelt */
    size_t count;
};

/* `written` is the manifest's text for a file. Adds that and all that it extends. Messages start
 * with a position. */
int gather_policy(struct gather *gather, const struct document_node *written, struct error *err);

/* Whether the value is a file's name, and not a preset's or a mistake that the loader will name. */
bool gather_is_file(const struct document_node *value);
