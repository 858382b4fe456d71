/* policy/image.h: the name of a container image. */
#pragma once

struct error;

/* Catches what cannot be a name, and leaves the rest to Docker. The message has no position. */
int image_check_name(const char *text, struct error *err);
