/* engine/repeats.h: the record that each word of a tally is counting. A file has them too, so that
 * the next supervisor can say what was repeated while none ran. */
#pragma once
#include "engine/internal.h"

/* One allocation, which holds its texts too. */
struct engine_denial *repeats_unpack(const struct denial *record, size_t size);

/* Takes over `denial`, which is the record unpacked. */
void repeats_keep(struct confinement *confinement, enum stream stream, const struct denial *record,
                  size_t size, struct engine_denial *denial);

void repeats_recall(struct confinement *confinement, enum stream stream, const struct tally *tally);
void repeats_free(struct confinement *confinement);
