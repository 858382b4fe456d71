/* tests/fuzz/protocol_fuzz.c: any bytes as a stream of frames, and as all that an ordinary user's
 * client, compiler and resolver say to picketd's own code, from a request to a sandbox's end. */
#include <string.h>
#include <sys/eventfd.h>

#include "base/scope.h"
#include "sandbox/record.h"
#include "tests/fuzz/protocol/machine.h"

enum { TURNS = 4, REQUEST_FDS = 4, MAX_LABEL = 4, PATIENCE_INPUTS = 1000 };

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size);

static void make_pair(int ends[2])
{
    if (socketpair(AF_UNIX, SOCK_STREAM | SOCK_NONBLOCK, 0, ends) < 0)
        abort();
}

/* It comes in two pieces, so that a frame is cut somewhere. */
static void read_stream(struct arena *arena, const uint8_t *data, size_t size)
{
    const size_t cuts[] = { 0, size ? data[size - 1] % size : 0, size };
    struct error err = { .code = EAGAIN };
    Message *message = NULL;
    int ends[2];

    make_pair(ends);

    SCOPED(channel_close) struct channel channel = { .fd = ends[0] };
    SCOPED(scope_close) const int writer_fd = ends[1];

    for (size_t i = 0; i + 1 < COUNT_OF(cuts) && err.code == EAGAIN; i++) {
        if (write(writer_fd, data + cuts[i], cuts[i + 1] - cuts[i]) < 0)
            abort();
        while (channel_receive(&channel, arena, &message, &err) == 0)
            memory_or_abort(record_copy(arena, &message->base));
    }
}

static void turn(const struct daemon *daemon)
{
    for (int i = 0; i < TURNS; i++)
        event_base_loop(daemon->loop, EVLOOP_ONCE | EVLOOP_NONBLOCK);
}

/* Returns the client's end. */
static int ask(struct daemon *daemon, ProtobufCBinaryData request)
{
    int ends[2];

    make_pair(ends);
    client_accept(daemon, ends[0]);
    script_send(ends[1], request);

    /* The descriptors of a run, as if they had come with the frame's first byte. */
    struct channel *channel = &daemon->clients->channel;

    channel->received = (size_t)read(ends[0], channel->header, 1);
    while (channel->fd_count < REQUEST_FDS)
        channel->fds[channel->fd_count++] = eventfd(0, 0);
    turn(daemon);
    return ends[1];
}

/* The rule's number comes from the table, so it is the compiler's choice too. */
static void refuse(struct arena *arena, struct run *run, ProtobufCBinaryData path)
{
    static const struct attempt attempts[] = {
        { .op = DENIAL_READ },
        { .op = DENIAL_RENAME, .cause = CAUSE_MOVES_RULES },
        { .op = DENIAL_WRITE, .cause = CAUSE_ALLOWED },
        { .op = DENIAL_EXEC, .cause = CAUSE_ALLOWED },
        { .op = DENIAL_EXEC, .cause = CAUSE_MEMFD, .traits = ATTEMPT_SPARED },
        { .op = DENIAL_CONNECT },
        { .op = DENIAL_CONNECT, .cause = CAUSE_ALLOWED, .traits = ATTEMPT_ODD },
        { .op = DENIAL_CONNECT_UNIX, .cause = CAUSE_OUTSIDE_SOCKET },
    };
    const char *text = arena_strndup(arena, (const char *)path.data, path.len);

    for (size_t i = 0; i < COUNT_OF(attempts); i++) {
        struct engine_denial denial = { { .attempt = attempts[i] }, text, text, 1 };

        denial.record.attempt.rule = path.len % MAX_LABEL;
        denial.record.attempt.to_length = (uint16_t)strlen(text);
        run_listener.on_denial(run, &denial);
    }
}

/* If picketd came to refuse every seed, the fuzzer would go on passing and try next to nothing. */
static void check_reach(bool is_running)
{
    static unsigned input_count;
    static bool has_run;

    has_run |= is_running;
    if (++input_count == PATIENCE_INPUTS && !has_run) {
        fputs("no input starts a sandbox; mend the seeds, or machine.c\n", stderr);
        abort();
    }
}

static void play(struct arena *arena, const struct script *script)
{
    static struct ledger ledger;
    struct daemon daemon = {
        .layout = { .run_dir = "/dev/null", .audit_dir = "/dev/null" },
        .loop = event_base_new(),
        .run_dir_fd = -1,
        .states_fd = -1,
        .local = RECORD_NEW(arena, HostConfig, host_config),
        .config = RECORD_NEW(arena, HostConfig, host_config),
        .exports = RECORD_NEW(arena, Exports, exports),
        .cgroups = &(CgroupHome){ PROTOBUF_C_MESSAGE_INIT(&cgroup_home__descriptor),
                                  .unified = "/dev/null", .n_controllers = CGROUP_CONTROLLERS,
                                  .controllers = (char *[CGROUP_CONTROLLERS]){ "", "", "" } },
        .proofs = { [0 ... PROBES - 1] = { .works = true } },
        .spare_compiler = CHILD_NONE,
        .ledger = &ledger,
    };

    machine_follow(script);

    SCOPED(scope_close) const int first_fd = ask(&daemon, script->parts[SCRIPT_REQUEST]);
    SCOPED(scope_close) const int second_fd = ask(&daemon, script->parts[SCRIPT_LATER_REQUEST]);

    check_reach(daemon.runs && daemon.runs->phase == RUN_RUNNING);
    for (struct run *run = daemon.runs; run; run = run->next)
        if (run->phase == RUN_RUNNING)
            refuse(arena, run, script->parts[SCRIPT_PATH]);
    while (daemon.runs)
        run_leave(daemon.runs);
    while (daemon.clients)
        client_free(daemon.clients);
    child_end(&daemon.spare_compiler);
    event_base_free(daemon.loop);
    arena_release(&daemon.arena);
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
    SCOPED(arena_release) struct arena arena = { 0 };
    const struct script script = script_split(data, size);

    read_stream(&arena, data, size);
    play(&arena, &script);
    return 0;
}
