/* engine/seccomp.h: the system calls that no workload may make, under either engine. */
#pragma once
#include <protobuf-c/protobuf-c.h>
#include <stdbool.h>

struct arena;
struct error;

/* A classic BPF program. With `no_memfd`, memfd_create() gives ENOSYS. */
int seccomp_build_filter(struct arena *arena, bool no_memfd, ProtobufCBinaryData *out,
                         struct error *err);

const char *seccomp_call_name(struct arena *arena, int number);
