#include "format/profile/processes.h"

#include "format/base/clock.h"

/* Two recordings of one process disagree a little on when it started. */
#define START_TOLERANCE SECOND

/* The kernel gives the births of processes that were already there in ticks. */
#define BIRTH_TOLERANCE (20 * MILLISECOND)

#define MAX_NAMESAKES_TRIED 64

static bool ended_before(const struct profile_process *first, const struct profile_process *second)
{
    return first->has_ended && first->start != second->start && first->end <= second->start;
}

static bool is_same_run(const struct profile_process *a, const struct profile_process *b)
{
    if (a->pid != b->pid || a->name != b->name || a->cgroup != b->cgroup || ended_before(a, b) ||
        ended_before(b, a))
        return false;
    return !a->start || !b->start ||
           MAX(a->start, b->start) - MIN(a->start, b->start) < START_TOLERANCE;
}

static void add_news(struct profile_process *known, const struct profile_process *news)
{
    if (news->command_line && (news->end >= known->end || !known->command_line))
        known->command_line = news->command_line;
    known->parent_pid = known->parent_pid ? known->parent_pid : news->parent_pid;
    known->birth = known->birth ? known->birth : news->birth;
    known->start = known->start ? known->start : news->start;
    known->end = MAX(known->end, news->end);
    known->has_ended |= news->has_ended;
}

uint32_t profile_process(struct profile *profile, struct profile_process process)
{
    const uint32_t fields[] = {process.pid, process.name, process.cgroup};
    const uint64_t key = hash_bytes(fields, sizeof fields);
    const uint32_t latest = (uint32_t)idmap_get(&profile->process_ids, key);
    uint32_t id = latest;
    for (int tried = 0; id && tried < MAX_NAMESAKES_TRIED; tried++) {
        if (is_same_run(&profile->processes.items[id], &process)) {
            add_news(&profile->processes.items[id], &process);
            return id;
        }
        id = profile->earlier_processes.items[id];
    }
    id = profile_add_process(profile, process.pid, process.name);
    profile->processes.items[id] = process;
    VEC_EXTEND_TO(&profile->earlier_processes, (size_t)id + 1);
    profile->earlier_processes.items[id] = latest;
    idmap_put(&profile->process_ids, key, id);
    return id;
}

struct life {
    uint64_t pid, birth;
    uint32_t entry;
};
typedef VEC(struct life) life_vec;

/* Of the lives that had the pid in turn, the last that began no later than the child. */
static uint32_t find_parent(const life_vec *lives, const struct profile_process *child)
{
    if (!child->parent_pid || child->parent_pid == child->pid)
        return 0;
    const size_t first = VEC_COUNT_UP_TO(lives, pid, child->parent_pid - 1),
                 end = VEC_COUNT_UP_TO(lives, pid, child->parent_pid);
    if (first == end)
        return 0;
    const life_vec turns = {&lives->items[first], end - first, end - first};
    const size_t earlier = VEC_COUNT_UP_TO(&turns, birth, child->birth);
    if (earlier)
        return turns.items[earlier - 1].entry;
    return !child->birth || turns.items[0].birth - child->birth < BIRTH_TOLERANCE
               ? turns.items[0].entry
               : 0;
}

void lineage_init(struct lineage *lineage, const struct profile *profile)
{
    const struct profile_process *processes = profile->processes.items;
    *lineage = (struct lineage){.life = NEW_ARRAY(uint32_t, profile->processes.count),
                                .parent = NEW_ARRAY(uint32_t, profile->processes.count)};
    AUTO_VEC life_vec lives = {0};
    for (uint32_t i = 1; i < profile->processes.count; i++)
        VEC_PUSH(&lives, {processes[i].pid, processes[i].birth, i});
    VEC_SORT_BY(&lives, birth);
    VEC_SORT_BY(&lives, pid);
    size_t kept = 0;
    VEC_FOR (life, &lives) {
        if (!kept || lives.items[kept - 1].pid != life->pid ||
            lives.items[kept - 1].birth != life->birth)
            lives.items[kept++] = *life;
        lineage->life[life->entry] = lives.items[kept - 1].entry;
    }
    lives.count = kept;
    for (uint32_t i = 1; i < profile->processes.count; i++)
        if (!lineage->parent[lineage->life[i]])
            lineage->parent[lineage->life[i]] = find_parent(&lives, &processes[i]);
    for (uint32_t i = 1; i < profile->processes.count; i++)
        lineage->parent[i] = lineage->parent[lineage->life[i]];
}

void lineage_deinit(struct lineage *lineage)
{
    free(lineage->life);
    free(lineage->parent);
}

void processes_mark_ancestors(const struct profile *profile, bool *is_marked)
{
    AUTO_LINEAGE struct lineage lineage;
    lineage_init(&lineage, profile);
    AUTO_FREE bool *is_reached = NEW_ARRAY(bool, profile->processes.count);
    for (size_t i = 1; i < profile->processes.count; i++)
        for (uint32_t life = is_marked[i] ? lineage.life[i] : 0; life && !is_reached[life];
             life = lineage.parent[life])
            is_reached[life] = true;
    for (size_t i = 1; i < profile->processes.count; i++)
        is_marked[i] = is_reached[lineage.life[i]];
}
