/* The processes at the resolver's point in a recording. A zeroed table is empty. */
#pragma once

#include "format/event/event.h"
#include "format/profile/stack_copier.h"

struct live_process {
    uint32_t command_line, cgroup; /* among the table's texts */
    uint32_t thread_count;
    bool follows_exec;   /* an entry for an earlier program has settled its birth */
    bool has_own_cgroup; /* and not just its parent's */
    bool has_moved;      /* to another cgroup, so a later entry stands for it */
};

struct live_processes {
    struct idmap by_pid; /* the profile's latest entry */
    VEC(struct live_process) by_entry;
    struct strtab texts;   /* most are of idle processes, which a profile is better without */
    uint64_t clock_offset; /* from an event's time to the profile's */
    bool has_moves;
};

void live_processes_deinit(struct live_processes *processes);

/* Events may come before the start, so this corrects the entries that there are. */
void live_processes_set_clock(struct live_processes *processes, struct profile *profile,
                              uint64_t offset);

/* These return the entry of the event's process, for which `name` is the name if it is news. */
uint32_t live_process_of(struct live_processes *processes, struct profile *profile,
                         const struct event *event, uint32_t name);
uint32_t live_process_fork(struct live_processes *processes, struct profile *profile,
                           const struct event *event, uint32_t name);
uint32_t live_process_exec(struct live_processes *processes, struct profile *profile,
                           const struct event *event, uint32_t name);

/* The entry that has taken this one's place in another cgroup, or else the same. */
uint32_t live_process_now(const struct live_processes *processes, const struct profile *profile,
                          uint32_t entry);

void live_process_add_thread(struct live_processes *processes, uint32_t entry);
void live_process_end_thread(struct live_processes *processes, struct profile *profile,
                             uint32_t entry, uint64_t time);

/* Takes an EVENT_PROCESS. */
void live_process_describe(struct live_processes *processes, struct profile *profile,
                           const struct event *event);

/* Completes the entries as of this time. Only the sampled and their ancestors get their texts. */
void live_processes_finish(const struct live_processes *processes, struct profile *profile,
                           uint64_t time);

/* Carries an entry over to the next profile and its table, and returns its number there. */
uint32_t live_process_carry(struct live_processes *to, const struct live_processes *from,
                            struct stack_copier *copier, uint32_t entry);
