/* agent/daemon/courier.c: poll for bundles, and put the good ones in force. */
#include "agent/daemon/courier.h"

void courier_configure(struct daemon *daemon)
{
    (void)daemon;
}

void courier_close(struct daemon *daemon)
{
    (void)daemon;
}
