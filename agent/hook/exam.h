/* agent/hook/exam.h: look the host's container engines over, for `picket doctor`. */
#pragma once
#include "agent/hook/site.h"
#include "protocol/messages.pb-c.h"

enum { EXAM_PATIENCE_S = 30 };

/* The report, which the caller frees: "docker", a finding as doctor prints them, and "containers",
 * which is null unless the configuration has some. */
cJSON *exam_report(struct arena *arena, const struct site *site);

/* The rest is for the engines' own files. */
struct exam {
    struct arena *arena;
    const struct site *site;
    const Coverage *coverage; /* NULL if only the provider is to be looked at */
    cJSON *report, *engines, *uncovered;
};

/* `remedy` is shown only if it does not work. */
cJSON *exam_finding(struct exam *exam, const char *name, bool works, const char *detail,
                    const char *remedy);

/* Adds a finding on whether an engine calls the hook. */
void exam_note_setup(struct exam *exam, const char *engine, bool works, const char *detail);

/* Adds a finding that an engine's running containers are not known. */
void exam_note_unlisted(struct exam *exam, const char *engine, const struct error *cause);

bool exam_is_covered(const struct exam *exam, const char *id);

/* Lists a running container, unless it is covered or matches no entry. */
void exam_note_container(struct exam *exam, const char *engine, const Target *target);

/* Those but the first do nothing if their engine is not there. */
void exam_docker(struct exam *exam);
void exam_podman(struct exam *exam);
void exam_containerd(struct exam *exam);
