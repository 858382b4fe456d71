/* engine/seccomp.h: the system calls that no workload may make, under either engine. */
#pragma once
#include <protobuf-c/protobuf-c.h>
#include <stdbool.h>

struct arena;
struct error;

/* A classic BPF program. With `no_memfd`, memfd_create() gives ENOSYS. */
int seccomp_build_filter(struct arena *arena, bool no_memfd, ProtobufCBinaryData *out,
                         struct error *err);

struct seccomp_refusal {
    uint64_t id;
    uint32_t thread; /* in our numbering; it waits until seccomp_refuse() */
    const char *call;
};

/* Takes the next call from a filter's listener, which must be readable. Returns 0 or -errno. */
int seccomp_next_refusal(struct arena *arena, int listener_fd, struct seccomp_refusal *out);

/* Makes the call fail with EPERM. With nobody listening, the kernel makes it fail with ENOSYS. */
void seccomp_refuse(int listener_fd, const struct seccomp_refusal *refusal);
