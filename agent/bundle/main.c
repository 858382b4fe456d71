/* agent/bundle/main.c: `picket bundle`, and the process that fetches bundles. */
#include <stdlib.h>

int main(void)
{
    return EXIT_FAILURE;
}
