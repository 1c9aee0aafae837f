/*
 * What the preloaded library and the recorder share. Each process makes one channel in a sealed
 * memfd, and sends that with the token to the recorder's abstract socket. The library never trusts
 * the recorder to be there, and the recorder never trusts what it reads.
 */
#pragma once

#include <stdint.h>

/* Holds the socket's name and the token, each of so many characters, and then the interval. */
#define HEAP_VARIABLE "SPROF_HEAP"
#define HEAP_NAME_SIZE 32
#define HEAP_TOKEN_SIZE 32

#define HEAP_PROTOCOL 1
#define HEAP_RING_BYTES (UINT64_C(1) << 20)
#define HEAP_MAX_COPY (UINT64_C(64) << 10)
#define HEAP_MAX_BLOCKS (UINT64_C(1) << 18)
#define HEAP_SEATS 128
#define HEAP_REGISTERS 33

enum heap_record_kind {
    HEAP_ALLOCATION,
    HEAP_MAPPING,
    HEAP_FAREWELL, /* the process is about to exit */
};

/*
 * In the ring, whose positions only grow. Its registers follow if the thread waits or has copied
 * its stack, and then the copy.
 */
struct heap_record {
    uint64_t stamp; /* its position, exclusive-or the channel's key; written last */
    uint64_t time;
    uint64_t size, weight; /* of the block, and the bytes that it stands for */
    uint32_t length;       /* with all that follows; a multiple of 8 */
    uint32_t tid;
    uint32_t block; /* its number, from 1 */
    uint16_t kind;
    uint16_t seat; /* one more than that on which the thread waits, or 0 */
};

struct heap_registers {
    uint64_t by_dwarf_number[HEAP_REGISTERS];
};

enum heap_seat_state {
    SEAT_FREE,
    SEAT_WAITING,
    SEAT_SERVED,
    SEAT_ABANDONED, /* the recorder frees it */
};

/* Where a thread waits while its stack is read. */
struct heap_seat {
    uint32_t state;
    uint64_t stack_top; /* if it is on its own stack, and all up to there can be copied; or 0 */
};

struct heap_free {
    uint64_t time;
    uint64_t block; /* written last; the recorder zeroes it */
};

struct heap_channel {
    uint32_t protocol;
    uint32_t pid; /* as it knows itself */
    uint64_t key;
    uint64_t opened_at;

    /* The recorder writes these. */
    uint32_t is_closed, is_paused;
    uint32_t wants_waiting; /* there are script frames, which no copy would have */
    uint32_t is_asleep;
    uint64_t ring_tail, frees_tail;

    _Alignas(64) uint64_t ring_head;
    uint64_t frees_head;
    uint64_t dropped_bytes; /* of allocations that found no room */
    uint32_t doorbell;

    _Alignas(64) struct heap_seat seats[HEAP_SEATS];
    uint64_t ring[HEAP_RING_BYTES / 8];
    struct heap_free frees[HEAP_MAX_BLOCKS]; /* a block is admitted only if its free will fit */
};
