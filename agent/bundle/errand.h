/* agent/bundle/errand.h: do one job for picketd, as nobody. */
#pragma once

/* Returns the process's exit status. */
int errand_run(void);
