/* providers/box.h: what is the same for every sandbox whose pid 1 is our init. */
#pragma once
#include "providers/provider.h"

int box_launch(const struct provider_request *request, struct provider_box *box, const int *fds,
               size_t fd_count, struct error *err);

/* As in struct provider. */
int box_start(struct provider_box *box, struct error *err);
int box_adopt(int init_pid, struct provider_box *box, struct error *err);
void box_release(struct provider_box *box);
