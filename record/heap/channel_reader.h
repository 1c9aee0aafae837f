/*
 * Turns what one process sends through its channel into events, on a thread of its own: a thread of
 * the process may be waiting for its stack to be read.
 */
#pragma once

#include "heap/protocol.h"
#include "record/capture/capture.h"

struct channel_reader;

/*
 * NULL if the descriptor, which stays the caller's, is not that of a channel. The capture is the
 * reader's until it is destroyed. `source` is the first of the heap's two.
 */
struct channel_reader *channel_reader_create(int fd, uint32_t pid, struct capture *capture,
                                             uint32_t source, bool is_paused);

/* Reads what is left, and tells the process to send no more. Returns its largest resident size. */
uint64_t channel_reader_destroy(struct channel_reader *reader);

void channel_reader_set_paused(struct channel_reader *reader, bool paused);

/* From now on, its threads wait for their script frames to be read. */
void channel_reader_want_waiting(struct channel_reader *reader);

uint64_t channel_reader_opened_at(const struct channel_reader *reader);

/* Has it catch up, if it is behind. Returns the time up to which its events are queued. */
uint64_t channel_reader_progress(struct channel_reader *reader);

uint64_t channel_reader_most_resident(const struct channel_reader *reader);
