/* bundle/manifest.h: read a bundle's manifest, and the policies that it names. */
#pragma once
#include "bundle/shelf.h"
#include "sandbox/config.pb-c.h"

#define MANIFEST_FILE "bundle.yaml"
/* With the bundle's name: what its files are called by, in messages and in events. */
#define MANIFEST_LABEL "bundle:%s/"

enum { MANIFEST_FORMAT = 1 };

struct manifest {
    char *name;
    uint64_t version;
    HostConfig *config; /* only `containers` and `host_policies` */
};

/* Only the name and the version. Messages start with a position. */
int manifest_read_head(struct shelf *shelf, struct manifest *out, struct error *err);

/* The rest, after manifest_read_head(). Every policy must compile. */
int manifest_read_policies(struct shelf *shelf, struct manifest *manifest, struct error *err);
