/* The library's end of a channel. Any thread may call at any time, in a signal handler too. */
#pragma once

#include "heap/system.h"

/* `setting` is the variable's value. NULL if there is no recorder to take it. */
struct heap_channel *channel_open(const char *setting);

/*
 * Sends the record with the calling thread's stack: a copy if that is safe and enough, else by
 * waiting for the recorder, else none. False if there is no room at all.
 */
bool channel_send(struct heap_channel *channel, struct heap_record record, bool must_wait);

void channel_send_free(struct heap_channel *channel, uint32_t block);
