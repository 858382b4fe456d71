/* engine/ring.c: read a BPF ring buffer a record at a time. */
#include "engine/ring.h"

#include <errno.h>
#include <linux/bpf.h>
#include <sys/mman.h>
#include <sys/user.h>

#include "base/error.h"

/* The kernel offers the records twice over, so that one which wraps round can be read whole. */
int ring_open(int map_fd, size_t size, size_t largest_record, struct ring *out, struct error *err)
{
    const size_t mapped_size =
        (2 * PAGE_SIZE + size + largest_record + BPF_RINGBUF_HDR_SZ) & PAGE_MASK;
    void *consumed = mmap(NULL, PAGE_SIZE, PROT_READ | PROT_WRITE, MAP_SHARED, map_fd, 0);
    void *shared = mmap(NULL, mapped_size, PROT_READ, MAP_SHARED, map_fd, PAGE_SIZE);

    *out = (struct ring){ consumed == MAP_FAILED ? NULL : consumed,
                          shared == MAP_FAILED ? NULL : shared, size, mapped_size };
    if (!out->consumed || !out->shared)
        return error_set(err, errno, "cannot map one of the kernel's rings: %m");
    madvise(shared, mapped_size, MADV_DONTFORK);
    return 0;
}

void ring_close(struct ring *ring)
{
    if (ring->consumed)
        munmap(ring->consumed, PAGE_SIZE);
    if (ring->shared)
        munmap((void *)ring->shared, ring->mapped_size);
}

/* Our programs discard no record. */
struct ring_record ring_peek(const struct ring *ring)
{
    const uint64_t at = *ring->consumed;

    if (at >= __atomic_load_n((const uint64_t *)ring->shared, __ATOMIC_ACQUIRE))
        return (struct ring_record){ 0 };

    const char *header = ring->shared + PAGE_SIZE + (at & (ring->size - 1));
    const uint32_t size = __atomic_load_n((const uint32_t *)header, __ATOMIC_ACQUIRE);
    const uint64_t padded =
        (size + BPF_RINGBUF_HDR_SZ - 1) / BPF_RINGBUF_HDR_SZ * BPF_RINGBUF_HDR_SZ;

    return size & BPF_RINGBUF_BUSY_BIT ? (struct ring_record){ 0 }
                                       : (struct ring_record){ header + BPF_RINGBUF_HDR_SZ, size,
                                                               at + BPF_RINGBUF_HDR_SZ + padded };
}

/* The kernel wakes a reader only if it has caught up, so it must see this before we look again. */
void ring_advance(struct ring *ring, uint64_t end)
{
    __atomic_store_n(ring->consumed, end, __ATOMIC_SEQ_CST);
}
