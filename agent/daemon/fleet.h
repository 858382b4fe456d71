/* agent/daemon/fleet.h: join config.yaml with what a bundle and a cluster add to it. */
#pragma once
#include "agent/daemon/daemon.h"

/* For the holder of the installation's lock: takes up the saved parts. */
void fleet_open(struct daemon *daemon);

/* After `daemon->local` has changed: sets `daemon->config`. */
void fleet_refresh(struct daemon *daemon);

/* Has running sandboxes put under `daemon->config`. */
void fleet_enforce(struct daemon *daemon);

/* Saves a copy of the part, and then puts it in force, for running sandboxes too. That frees the
 * last `daemon->config`. A failure changes nothing. */
int fleet_put(struct daemon *daemon, enum fleet_source source, const FleetPart *part,
              struct error *err);

/* Notes how the latest exchange with the source went. `problem` is NULL if it went well. */
void fleet_note_contact(struct daemon *daemon, enum fleet_source source, const char *problem);

void fleet_close(struct daemon *daemon);
