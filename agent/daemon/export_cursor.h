/* agent/daemon/export_cursor.h: an exporter's place in the log, and the file that keeps it. */
#pragma once
#include "agent/daemon/daemon.h"
#include "protocol/export.pb-c.h"

/* This and the next need the log to be open. */
void export_cursor_to_end(const struct daemon *daemon, ExportCursor *cursor);

/* Takes up the saved cursor, going back if the log is no longer the one that it was in. Returns
 * false for a new exporter, whose cursor is left before the oldest event. */
bool export_cursor_load(const struct daemon *daemon, const char *name, ExportCursor *cursor);

int export_cursor_save(const struct daemon *daemon, const char *name, const ExportCursor *cursor,
                       struct error *err);

/* Moves the cursor on to the first segment that has anything for it, and describes that stretch.
 * Returns the segment's descriptor, or -1 if nothing waits. */
int export_cursor_next(const struct daemon *daemon, ExportCursor *cursor, ExportOrder *order);
