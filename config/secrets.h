/* config/secrets.h: read the files that an exporter names, and keep secrets out of messages. */
#pragma once
#include "policy/load/schema.h"
#include "sandbox/export.pb-c.h"

enum secret { SECRET_TOKEN, SECRET_HEADERS, SECRET_AUTHORITIES, SECRET_CERTIFICATE, SECRET_KEY };

/* The field's slot is an enum secret. Unless the draft reads secrets, no file is touched. */
int secrets_read(const struct schema_field *field, Exporter *exporter, struct error *err);

/* Cuts short each URL that the message quotes from `file_text`. */
void secrets_hide_urls(struct arena *arena, const char *file_text, struct error *err);
