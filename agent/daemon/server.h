/* agent/daemon/server.h: be the one supervisor of an installation, and serve its socket. */
#pragma once
#include "agent/daemon/daemon.h"

struct server {
    struct daemon *daemon;
    bool is_on_demand;
    int lock_fd, socket_fd;
    ino_t socket_inode;
    struct event *connections;
    int spare_fd; /* comes with the lock, and makes room to tell a client that there is no other */
};

/* -EEXIST if another supervisor is serving. One that is starting or leaving is waited for. */
int server_lock(struct server *server, struct error *err);

int server_listen(struct server *server, struct error *err);

/* Returns on SIGTERM or SIGINT; or, on demand, once idle. */
void server_serve(struct server *server);

void server_close(struct server *server);
