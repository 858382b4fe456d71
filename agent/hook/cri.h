/* agent/hook/cri.h: what containerd and CRI-O tell of a pod's container, in annotations. */
#pragma once

struct arena;
struct bundle;
struct error;

/* Adds the name, the image and, from CRI-O, the labels. A failure says what stays unknown. */
int cri_tell(struct arena *arena, const struct bundle *bundle, struct error *err);
