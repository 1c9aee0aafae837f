#include "report/resolve/live_processes.h"

#include "format/profile/processes.h"

void live_processes_deinit(struct live_processes *processes)
{
    idmap_deinit(&processes->by_pid);
    VEC_FREE(&processes->by_entry);
    strtab_deinit(&processes->texts);
}

/* 0 stays "unknown", and nothing else becomes that. */
static uint64_t shifted(uint64_t time, uint64_t offset)
{
    return time ? MAX(time + offset, UINT64_C(1)) : 0;
}

void live_processes_set_clock(struct live_processes *processes, struct profile *profile,
                              uint64_t offset)
{
    processes->clock_offset = offset;
    VEC_FOR (process, &profile->processes) {
        process->birth = shifted(process->birth, offset);
        process->start = shifted(process->start, offset);
        process->end = shifted(process->end, offset);
    }
}

static uint32_t add_entry(struct live_processes *processes, struct profile *profile,
                          struct profile_process process, struct live_process live)
{
    const uint32_t entry = profile_add_process(profile, process.pid, process.name);
    profile->processes.items[entry] = process;
    VEC_EXTEND_TO(&processes->by_entry, (size_t)entry + 1);
    processes->by_entry.items[entry] = live;
    return entry;
}

static uint32_t add_latest(struct live_processes *processes, struct profile *profile,
                           struct profile_process process, struct live_process live)
{
    const uint32_t entry = add_entry(processes, profile, process, live);
    idmap_put(&processes->by_pid, process.pid, entry);
    return entry;
}

static uint32_t latest(const struct live_processes *processes, uint32_t pid)
{
    return (uint32_t)idmap_get(&processes->by_pid, pid);
}

static void end_entry(struct profile_process *process, uint64_t time)
{
    process->end = process->has_ended ? process->end : time;
    process->has_ended = true;
}

uint32_t live_process_of(struct live_processes *processes, struct profile *profile,
                         const struct event *event, uint32_t name)
{
    const uint32_t entry = latest(processes, event->pid);
    const bool has_new_owner = entry && profile->processes.items[entry].has_ended &&
                               event->kind == EVENT_THREAD && event->tid == event->pid;
    return entry && !has_new_owner
               ? entry
               : add_latest(processes, profile,
                            (struct profile_process){.pid = event->pid, .name = name},
                            (struct live_process){0});
}

uint32_t live_process_fork(struct live_processes *processes, struct profile *profile,
                           const struct event *event, uint32_t name)
{
    const uint64_t time = shifted(event->time, processes->clock_offset);
    const uint32_t parent = latest(processes, event->parent.pid),
                   earlier = latest(processes, event->pid);
    if (earlier)
        end_entry(&profile->processes.items[earlier], time);
    const struct live_process model =
        parent ? processes->by_entry.items[parent] : (struct live_process){0};
    return add_latest(
        processes, profile,
        (struct profile_process){.pid = event->pid,
                                 .name = name,
                                 .parent_pid = event->parent.pid,
                                 .birth = time,
                                 .start = time},
        (struct live_process){.command_line = model.command_line, .cgroup = model.cgroup});
}

uint32_t live_process_exec(struct live_processes *processes, struct profile *profile,
                           const struct event *event, uint32_t name)
{
    const uint64_t time = shifted(event->time, processes->clock_offset);
    const uint32_t earlier = latest(processes, event->pid);
    struct profile_process process = {
        .pid = event->pid, .name = name, .birth = time, .start = time};
    struct live_process live = {0};
    if (earlier) {
        struct profile_process *before = &profile->processes.items[earlier];
        end_entry(before, time);
        process.parent_pid = before->parent_pid;
        process.birth = before->birth;
        live = (struct live_process){.cgroup = processes->by_entry.items[earlier].cgroup,
                                     .follows_exec = true};
    }
    return add_latest(processes, profile, process, live);
}

uint32_t live_process_now(const struct live_processes *processes, const struct profile *profile,
                          uint32_t entry)
{
    const uint32_t now = processes->by_entry.items[entry].has_moved
                             ? latest(processes, profile->processes.items[entry].pid)
                             : 0;
    return now && profile->processes.items[now].start == profile->processes.items[entry].start
               ? now
               : entry;
}

void live_process_add_thread(struct live_processes *processes, uint32_t entry)
{
    processes->by_entry.items[entry].thread_count++;
}

void live_process_end_thread(struct live_processes *processes, struct profile *profile,
                             uint32_t entry, uint64_t time)
{
    struct live_process *live = &processes->by_entry.items[entry];
    if (live->thread_count && --live->thread_count == 0)
        end_entry(&profile->processes.items[entry], shifted(time, processes->clock_offset));
}

/* The samples so far stay with the cgroup that they were taken in. */
static uint32_t move_to_new_entry(struct live_processes *processes, struct profile *profile,
                                  uint32_t entry, uint64_t time)
{
    const uint32_t next = add_latest(processes, profile, profile->processes.items[entry],
                                     processes->by_entry.items[entry]);
    processes->has_moves = processes->by_entry.items[entry].has_moved = true;
    if (!profile->processes.items[entry].has_ended)
        profile->processes.items[entry].end = time;
    return next;
}

static void take_birth(struct profile_process *process, uint64_t birth)
{
    if (process->birth && (int64_t)(process->birth - birth) <= 0)
        return;
    process->start = process->start == process->birth ? birth : process->start;
    process->birth = birth;
}

void live_process_describe(struct live_processes *processes, struct profile *profile,
                           const struct event *event)
{
    const struct process_event *found = &event->process;
    const uint64_t time = shifted(event->time, processes->clock_offset);
    uint32_t entry = latest(processes, event->pid);
    if (!entry)
        return;
    const uint32_t cgroup = strtab_intern(&processes->texts, found->cgroup);
    if (cgroup && processes->by_entry.items[entry].has_own_cgroup &&
        cgroup != processes->by_entry.items[entry].cgroup)
        entry = move_to_new_entry(processes, profile, entry, time);
    struct live_process *live = &processes->by_entry.items[entry];
    struct profile_process *process = &profile->processes.items[entry];
    live->cgroup = cgroup ? cgroup : live->cgroup;
    live->has_own_cgroup |= cgroup != 0;
    if (found->command_line[0])
        live->command_line = strtab_intern(&processes->texts, found->command_line);
    /* An orphan keeps the parent that started it. */
    process->parent_pid = process->parent_pid ? process->parent_pid : found->parent_pid;
    if (found->age && found->age < time && !live->follows_exec)
        take_birth(process, time - found->age);
}

void live_processes_finish(const struct live_processes *processes, struct profile *profile,
                           uint64_t time)
{
    AUTO_FREE bool *is_wanted = NEW_ARRAY(bool, profile->processes.count);
    VEC_FOR (sample, &profile->samples)
        is_wanted[profile->threads.items[sample->thread].process] = true;
    processes_mark_ancestors(profile, is_wanted);
    for (size_t i = 1; i < processes->by_entry.count; i++) {
        const struct live_process *live = &processes->by_entry.items[i];
        struct profile_process *process = &profile->processes.items[i];
        if (!process->has_ended && !live->has_moved)
            process->end = shifted(time, processes->clock_offset);
        if (!is_wanted[i])
            continue;
        process->command_line =
            profile_string(profile, strtab_text(&processes->texts, live->command_line));
        process->cgroup = profile_string(profile, strtab_text(&processes->texts, live->cgroup));
    }
}

uint32_t live_process_carry(struct live_processes *to, const struct live_processes *from,
                            struct stack_copier *copier, uint32_t entry)
{
    struct profile_process process = copier->from->processes.items[entry];
    struct live_process live = from->by_entry.items[entry];
    process.name = copy_string(copier, process.name);
    process.command_line = process.cgroup = 0;
    live.command_line = strtab_intern(&to->texts, strtab_text(&from->texts, live.command_line));
    live.cgroup = strtab_intern(&to->texts, strtab_text(&from->texts, live.cgroup));
    return (latest(from, process.pid) == entry ? add_latest : add_entry)(to, copier->to, process,
                                                                         live);
}
