/* engine/engine.c: attach the kernel programs, and open their maps. */
#include "engine/engine.h"

#include <string.h>

#include "base/clock.h"
#include "base/error.h"
#include "base/scope.h"
#include "engine/calls.h"
#include "engine/internal.h"
#include "engine/pins.h"
#include "engine/program.h"
#include "engine/repeats.h"

static const char *const pin_names[ENGINE_PINS] = {
    [PIN_SANDBOXES] = "sandboxes",
    [PIN_SHORTCUTS] = "shortcuts",
    [PIN_STRANGERS] = "strangers",
    [PIN_TABLES] = "tables",
    [PIN_DENIALS] = "denials",
    [PIN_TALLIES] = "tallies",
    [PIN_ALLOWED] = "allowed",
    [PIN_ALLOWED_TALLIES] = "allowed_tallies",
    [PIN_RARITIES] = "rarities",
    [PIN_FIRSTS] = "firsts",
    [PIN_OWNERS] = "owners",
    [PIN_ASKERS] = "askers",
    [PIN_OPENINGS] = "openings",
    [PIN_UDP_FILTER] = "packets-resolver_udp",
    [PIN_TCP_FILTER] = "packets-resolver_tcp",
};

static const enum program lsm_programs[] = { PROGRAM_FILES, PROGRAM_ATTRIBUTES, PROGRAM_BOUNDARY };

static void abandon(struct engine **engine)
{
    engine_close(*engine);
}

static int attach(struct engine *engine, enum program which, int cgroup_fd, struct error *err)
{
    return program_attach(which, engine->pin_dir, cgroup_fd, &engine->links[which], err);
}

/* A release that keeps no marks may have confined a marked cgroup since they were made. */
static int clear_old_marks(struct engine *engine, struct error *err)
{
    int *fd = &engine->fds[PIN_STRANGERS];

    if (program_open_pin(engine->pin_dir, pin_names[PIN_STRANGERS], fd, err) < 0)
        return err->code == ENOENT ? 0 : error_result(err);

    const int result = confinement_forget_strangers(engine);

    close(MOVE(*fd, -1));
    return result < 0 ? error_set(err, -result, "cannot clear a map: %s", strerror(-result)) : 0;
}

int engine_open(const char *run_dir, int home_fd, struct ledger *ledger, struct engine **out,
                struct error *err)
{
    SCOPED(abandon) struct engine *engine = memory_or_abort(malloc(sizeof(*engine)));

    *engine = (struct engine){ .fds = { [0 ... ENGINE_PINS - 1] = -1 },
                               .rings_fd = -1,
                               .ledger = ledger,
                               .inference_used_ms = clock_monotonic_ms() };
    if (pins_open(&engine->arena, run_dir, &engine->pin_dir, err) < 0 ||
        clear_old_marks(engine, err) < 0 || attach(engine, PROGRAM_NETWORK, home_fd, err) < 0 ||
        attach(engine, PROGRAM_PACKETS, home_fd, err) < 0)
        return error_result(err);
    for (enum engine_pin pin = 0; pin < ENGINE_PINS; pin++)
        if (program_open_pin(engine->pin_dir, pin_names[pin], &engine->fds[pin], err) < 0)
            return error_result(err);
    if (denials_open(engine, err) < 0)
        return error_result(err);
    *out = MOVE(engine, NULL);
    return 0;
}

void engine_close(struct engine *engine)
{
    if (!engine)
        return;
    while (engine->confinements) {
        repeats_free(engine->confinements);
        confinement_forget(engine, engine->confinements);
    }
    denials_close(engine);
    for (enum program which = 0; which < PROGRAMS; which++)
        program_let_go(&engine->links[which]);
    for (enum engine_pin pin = 0; pin < ENGINE_PINS; pin++)
        scope_close(&engine->fds[pin]);
    arena_release(&engine->arena);
    free(engine);
}

void engine_unpin(const char *run_dir)
{
    pins_close(run_dir);
}

const char *engine_pin_dir(const struct engine *engine)
{
    return engine->pin_dir;
}

static int attach_lsm(struct engine *engine, struct error *err)
{
    for (size_t i = 0; !engine->has_lsm && i < COUNT_OF(lsm_programs); i++)
        if (attach(engine, lsm_programs[i], -1, err) < 0)
            return error_result(err);
    engine->has_lsm = true;
    return 0;
}

static bool is_needed(const struct engine *engine, uint32_t flags)
{
    for (const struct confinement *each = engine->confinements; each; each = each->next)
        if (each->entry.flags & flags)
            return true;
    return false;
}

void engine_detach_lsm(struct engine *engine)
{
    if (is_needed(engine, SANDBOX_LSM))
        return;
    for (size_t i = 0; i < COUNT_OF(lsm_programs); i++)
        program_detach(lsm_programs[i], engine->pin_dir, &engine->links[lsm_programs[i]]);
    engine->has_lsm = false;
}

static int attach_inference(struct engine *engine, struct error *err)
{
    if (!engine->has_inference &&
        (attach(engine, PROGRAM_INFERENCE, -1, err) < 0 || calls_publish(engine->pin_dir, err) < 0))
        return error_result(err);
    engine->has_inference = true;
    engine->inference_used_ms = clock_monotonic_ms();
    return 0;
}

int engine_attach_for(struct engine *engine, uint32_t flags, struct error *err)
{
    if (((flags & SANDBOX_LSM) && attach_lsm(engine, err) < 0) ||
        ((flags & (SANDBOX_INFERRED | SANDBOX_OBSERVED)) && attach_inference(engine, err) < 0) ||
        ((flags & SANDBOX_AUDIT_EXEC) && !engine->has_execs &&
         attach(engine, PROGRAM_EXECS, -1, err) < 0))
        return error_result(err);
    engine->has_execs |= (flags & SANDBOX_AUDIT_EXEC) != 0;
    return 0;
}

void engine_retire_inference(struct engine *engine)
{
    if (is_needed(engine, SANDBOX_INFERRED | SANDBOX_OBSERVED))
        engine->inference_used_ms = clock_monotonic_ms();
    if (engine->inference_used_ms == 0 ||
        clock_monotonic_ms() - engine->inference_used_ms < ENGINE_INFERENCE_IDLE_MS)
        return;
    engine->inference_used_ms = 0;
    program_detach(PROGRAM_INFERENCE, engine->pin_dir, &engine->links[PROGRAM_INFERENCE]);
    engine->has_inference = false;
}
