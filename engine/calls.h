/* engine/calls.h: the system calls whose refusal may be a denial. */
#pragma once

struct error;

/* Fills the inference program's map. */
int calls_publish(const char *pin_dir, struct error *err);
