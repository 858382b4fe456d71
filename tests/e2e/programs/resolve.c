/* tests/e2e/programs/resolve.c: look names up with the C library, and connect to them.
 *
 *   resolve WORD...     prints a line for each word
 *   resolve -           takes one word a line from stdin
 *
 * For NAME the line is its addresses. For NAME:PORT it is "ok" once one of them has taken a
 * connection, or else the last errno's number. A failed lookup gives "unknown" or "failed". */
#include <errno.h>
#include <netdb.h>
#include <stdio.h>
#include <string.h>
#include <sys/socket.h>
#include <unistd.h>

enum { MAX_LINE = 512 };

static void print_addresses(const struct addrinfo *found)
{
    for (; found; found = found->ai_next) {
        char text[NI_MAXHOST] = "?";

        getnameinfo(found->ai_addr, found->ai_addrlen, text, sizeof(text), NULL, 0, NI_NUMERICHOST);
        printf("%s%c", text, found->ai_next ? ' ' : '\n');
    }
}

static void print_connection(const struct addrinfo *found)
{
    int code = ENOENT;

    for (; found && code != 0; found = found->ai_next) {
        const int fd = socket(found->ai_family, SOCK_STREAM, 0);

        code = fd < 0 || connect(fd, found->ai_addr, found->ai_addrlen) < 0 ? errno : 0;
        if (fd >= 0)
            close(fd);
    }
    if (code == 0)
        puts("ok");
    else
        printf("%d\n", code);
}

static void answer(char *word)
{
    const char *name = strsep(&word, ":"), *port = word;
    struct addrinfo *found;
    const int code =
        getaddrinfo(name, port, &(struct addrinfo){ .ai_socktype = SOCK_STREAM }, &found);

    if (code == 0) {
        (port ? print_connection : print_addresses)(found);
        freeaddrinfo(found);
    } else {
        puts(code == EAI_NONAME ? "unknown" : "failed");
    }
    fflush(stdout);
}

int main(int argc, char **argv)
{
    char line[MAX_LINE];

    if (argc != 2 || strcmp(argv[1], "-") != 0) {
        for (int i = 1; i < argc; i++)
            answer(argv[i]);
        return 0;
    }
    while (fgets(line, sizeof(line), stdin)) {
        line[strcspn(line, "\n")] = '\0';
        answer(line);
    }
    return 0;
}
