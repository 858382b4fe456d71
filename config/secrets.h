/* config/secrets.h: read the files that a key names, and keep secrets out of messages. */
#pragma once
#include "policy/load/schema.h"
#include "sandbox/export.pb-c.h"

enum secret {
    SECRET_TOKEN,
    SECRET_HEADERS,
    SECRET_AUTHORITIES,
    SECRET_CERTIFICATE,
    SECRET_KEY,
    SECRET_PUBLIC_KEY,
};

/* The field's slot is an enum secret. Unless the draft reads secrets, no file is touched. */
int secrets_read(const struct schema_field *field, Exporter *exporter, struct error *err);

/* The same for any one file's text. If no file is touched, neither is `*out`. */
int secrets_read_text(const struct schema_field *field, char **out, struct error *err);

/* Refuses an unknown key of `map` that may be a piece of a secret value, which the usual message
 * would quote. */
int secrets_check_keys(const struct document_node *map, const struct schema_key *keys,
                       struct error *err);

/* Cuts short each URL that the message quotes from `file_text`. */
void secrets_hide_urls(struct arena *arena, const char *file_text, struct error *err);
