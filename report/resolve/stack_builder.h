/* From one sample to an interned stack: its user frames, system call and kernel frames. */
#pragma once

#include "report/resolve/interleave.h"
#include "report/resolve/script/script_locations.h"
#include "report/resolve/threads.h"

/* Zero it, and set `sites`. */
struct stack_builder {
    struct sites *sites;
    struct walk walk;
    u32_vec locations;     /* of the sample in hand, from the root down */
    struct idmap syscalls; /* their locations, by number */
    struct script_locations scripts;
    placed_frame_vec script_frames;
};

void stack_builder_deinit(struct stack_builder *builder);

/* The sites' maps must be those of the sample's process. */
struct resolved_stack stack_builder_build(struct stack_builder *builder, struct live_thread *thread,
                                          const struct sample_event *sample);
