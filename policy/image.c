/* policy/image.c: the name of a container image. */
#include "policy/image.h"

#include <ctype.h>
#include <errno.h>
#include <stdbool.h>
#include <string.h>

#include "base/error.h"

enum { MAX_BYTES = 512 };

int image_check_name(const char *text, struct error *err)
{
    bool valid = (isalnum((unsigned char)text[0]) || text[0] == '[') && strlen(text) <= MAX_BYTES &&
                 !strstr(text, "//");

    for (const char *at = text; *at; at++)
        valid = valid && (isalnum((unsigned char)*at) || strchr("._-/:@[]", *at));
    return valid ? 0
                 : error_set(err, EINVAL,
                             "'%.200s' is not an image's name; write it as for docker run, such as "
                             "debian:12 or registry.example.com/team/agent:1.2",
                             text);
}
