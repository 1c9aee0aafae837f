/* Reads another process's memory. It is named by a live thread, as its leader may be gone. */
#pragma once

#include <stdint.h>
#include <sys/uio.h>

/* Reads up to the first page that cannot be read. Returns the size, and sets errno if it is 0. */
size_t memory_read(uint32_t tid, uint64_t address, void *target, size_t size);

/* The same for several pieces, in one system call. It stops at the first that cannot be read. */
size_t memory_read_pieces(uint32_t tid, const struct iovec *local, const struct iovec *remote,
                          size_t count);
