/* providers/init_image.h: the init program, which the supervisor carries within it. */
#pragma once

struct error;

/* A sealed file to execute. The caller closes it. */
int init_image_open(int *out_fd, struct error *err);
