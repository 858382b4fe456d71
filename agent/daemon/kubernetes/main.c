/* agent/daemon/kubernetes/main.c: the process that talks to the API server. */
#include <stdlib.h>

int main(void)
{
    return EXIT_FAILURE;
}
