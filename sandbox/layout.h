/* sandbox/layout.h: where an installation keeps its things, and where a sandbox finds its own. */
#pragma once

struct arena;
struct error;

/* Inside every sandbox. On the host it is an empty mount point that all installations share. */
#define LAYOUT_INSIDE "/run/picket-sandbox"
#define LAYOUT_INSIDE_DENIALS LAYOUT_INSIDE "/denials"
#define LAYOUT_INSIDE_HOME LAYOUT_INSIDE "/home"
#define LAYOUT_GIT_CONFIG_NAME ".gitconfig"
#define LAYOUT_GIT_CONFIGS ".config/git/config", LAYOUT_GIT_CONFIG_NAME /* in a home */

/* All absolute. With PICKET_ROOT set, the three directories are that one. */
struct layout {
    const char *run_dir;  /* the socket, the pins and the state of live sandboxes */
    const char *data_dir; /* what outlasts a reboot */
    const char *config_dir;
    const char *audit_dir; /* the log of events, in `data_dir` */
    const char *socket;
    const char *log; /* the messages of a supervisor that was started on demand */
};

/* The installation that PICKET_ROOT names, or the system's. Creates nothing. */
int layout_find(struct arena *arena, struct layout *out, struct error *err);

/* The directories of this installation and of the system's, which no sandbox may reach. */
enum { LAYOUT_PICKET_DIRS = 4 };
void layout_picket_dirs(const struct layout *layout, const char *out[LAYOUT_PICKET_DIRS]);
