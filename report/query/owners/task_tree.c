#include "report/query/owners/task_tree.h"

#include "format/profile/processes.h"

struct node {
    struct task task;  /* its parent is a node */
    int64_t all_costs; /* with those below it */
    int64_t program_cost;
    bool has_other_threads; /* that are active, than its first */
    size_t first_child, next_sibling, place;
};

struct builder {
    const struct profile *profile;
    const struct thread_cost *threads;
    enum task_order order;
    struct lineage lineage;
    VEC(struct node) nodes;
    size_t *node_of_life, *node_of_thread;
};

static void builder_deinit(struct builder *builder)
{
    lineage_deinit(&builder->lineage);
    VEC_FREE(&builder->nodes);
    free(builder->node_of_life);
    free(builder->node_of_thread);
}

static uint64_t time_within(const struct profile *profile, uint64_t time)
{
    return time ? (uint64_t)MAX(process_time_since_start(profile, time), 0) : 0;
}

/* Ancestors get their nodes first, so that none can lie below itself. */
static void add_life(struct builder *builder, uint32_t life, bool *is_reached)
{
    AUTO_VEC u32_vec pending = {0};
    for (; life && !is_reached[life]; life = builder->lineage.parent[life]) {
        is_reached[life] = true;
        VEC_PUSH(&pending, life);
    }
    for (size_t parent = builder->node_of_life[life]; pending.count;) {
        life = pending.items[--pending.count];
        const struct profile_process *process = &builder->profile->processes.items[life];
        VEC_PUSH(&builder->nodes,
                 {.task = {.id = process->pid,
                           .parent = parent,
                           .start = time_within(builder->profile, process->birth)}});
        parent = builder->node_of_life[life] = builder->nodes.count - 1;
    }
}

static size_t node_of_entry(const struct builder *builder, uint32_t entry)
{
    return builder->node_of_life[builder->lineage.life[entry]];
}

/* The dearer program, or the later. What a process does before its first exec is seldom its job. */
static bool tells_more(const struct profile_process *one, int64_t cost,
                       const struct profile_process *other, int64_t other_cost)
{
    const bool is_first = one->start == one->birth, other_is_first = other->start == other->birth;
    if (is_first != other_is_first)
        return other_is_first;
    return cost != other_cost ? cost > other_cost : one->start >= other->start;
}

static void add_processes(struct builder *builder)
{
    const struct profile *profile = builder->profile;
    AUTO_FREE bool *is_reached = NEW_ARRAY(bool, profile->processes.count);
    AUTO_FREE int64_t *costs = NEW_ARRAY(int64_t, profile->processes.count);
    for (size_t i = 0; i < profile->threads.count; i++) {
        const struct profile_thread *thread = &profile->threads.items[i];
        const uint32_t pid = profile->processes.items[thread->process].pid;
        if (!builder->threads[i].is_active || !pid)
            continue;
        add_life(builder, builder->lineage.life[thread->process], is_reached);
        costs[thread->process] = value_add(costs[thread->process], builder->threads[i].cost);
        builder->nodes.items[node_of_entry(builder, thread->process)].has_other_threads |=
            thread->tid != pid;
    }
    if (builder->nodes.count == 2) {
        builder->nodes.count = 1;
        memset(builder->node_of_life, 0, profile->processes.count * sizeof(size_t));
    }
    for (uint32_t i = 1; i < profile->processes.count; i++) {
        if (!node_of_entry(builder, i))
            continue;
        struct node *node = &builder->nodes.items[node_of_entry(builder, i)];
        const struct profile_process *process = &profile->processes.items[i];
        if (!node->task.process ||
            tells_more(process, costs[i], &profile->processes.items[node->task.process],
                       node->program_cost)) {
            node->task.process = i;
            node->program_cost = costs[i];
        }
        node->task.cost = value_add(node->task.cost, costs[i]);
        node->task.end = MAX(node->task.end, time_within(profile, process->end));
    }
}

/* An exec begins a new thread in the profile, but not for the reader. */
static void add_threads(struct builder *builder)
{
    const struct profile *profile = builder->profile;
    CLEANUP(idmap_deinit) struct idmap known = {0};
    for (size_t i = 0; i < profile->threads.count; i++) {
        const struct profile_thread *thread = &profile->threads.items[i];
        const struct thread_cost *cost = &builder->threads[i];
        const size_t owner = builder->node_of_thread[i] = node_of_entry(builder, thread->process);
        if (!cost->is_active)
            continue;
        if (owner && !builder->nodes.items[owner].has_other_threads) {
            builder->nodes.items[owner].task.is_thread = true;
            continue;
        }
        const uint64_t key = idmap_pair((uint32_t)owner, thread->tid);
        if (!idmap_get(&known, key)) {
            idmap_put(&known, key, builder->nodes.count);
            VEC_PUSH(&builder->nodes, {.task = {.id = thread->tid,
                                                .is_thread = true,
                                                .parent = owner,
                                                .start = cost->first_time}});
        }
        builder->node_of_thread[i] = idmap_get(&known, key);
        struct task *task = &builder->nodes.items[builder->node_of_thread[i]].task;
        task->name = thread->name;
        task->cost = value_add(task->cost, cost->cost);
        task->start = MIN(task->start, cost->first_time);
    }
}

static void sum_costs(struct builder *builder)
{
    for (size_t i = builder->nodes.count; i-- > 1;) {
        struct node *node = &builder->nodes.items[i],
                    *parent = &builder->nodes.items[node->task.parent];
        node->all_costs = value_add(node->all_costs, node->task.cost);
        if (node->task.process || !node->task.parent) /* a process has its threads' already */
            parent->all_costs = value_add(parent->all_costs, node->all_costs);
    }
    builder->nodes.items[0].task.cost = builder->nodes.items[0].all_costs;
}

/* A process's threads come before its children. */
static int compare_nodes(const void *a, const void *b, void *context)
{
    const struct builder *builder = context;
    const struct node *left = &builder->nodes.items[*(const size_t *)a],
                      *right = &builder->nodes.items[*(const size_t *)b];
    int order = COMPARE(left->task.process != 0, right->task.process != 0);
    if (!order && builder->order == TASKS_BY_COST)
        order = COMPARE(right->all_costs, left->all_costs);
    order = order ? order : COMPARE(left->task.start, right->task.start);
    return order ? order : COMPARE(left->task.id, right->task.id);
}

static void link_in_order(struct builder *builder)
{
    AUTO_VEC VEC(size_t) sorted = {0};
    for (size_t i = 1; i < builder->nodes.count; i++)
        VEC_PUSH(&sorted, i);
    VEC_SORT(&sorted, compare_nodes, builder);
    while (sorted.count) {
        const size_t i = sorted.items[--sorted.count];
        struct node *parent = &builder->nodes.items[builder->nodes.items[i].task.parent];
        builder->nodes.items[i].next_sibling = parent->first_child;
        parent->first_child = i;
    }
}

static void list_tasks(struct builder *builder, struct task_tree *tree)
{
    struct node *nodes = builder->nodes.items;
    VEC_PUSH(&tree->tasks, nodes[0].task);
    for (size_t i = nodes[0].first_child; i;) {
        struct task task = nodes[i].task;
        task.parent = nodes[task.parent].place;
        task.depth = tree->tasks.items[task.parent].depth + 1;
        nodes[i].place = tree->tasks.count;
        VEC_PUSH(&tree->tasks, task);
        if (nodes[i].first_child) {
            i = nodes[i].first_child;
            continue;
        }
        while (i && !nodes[i].next_sibling)
            i = nodes[i].task.parent;
        i = nodes[i].next_sibling;
    }
}

void task_tree_init(struct task_tree *tree, const struct profile *profile,
                    const struct thread_cost *threads, enum task_order order)
{
    CLEANUP(builder_deinit)
    struct builder builder = {.profile = profile,
                              .threads = threads,
                              .order = order,
                              .node_of_life = NEW_ARRAY(size_t, profile->processes.count),
                              .node_of_thread = NEW_ARRAY(size_t, profile->threads.count)};
    lineage_init(&builder.lineage, profile);
    VEC_EXTEND_TO(&builder.nodes, 1);
    add_processes(&builder);
    add_threads(&builder);
    sum_costs(&builder);
    link_in_order(&builder);
    *tree = (struct task_tree){.task_of_thread = NEW_ARRAY(size_t, profile->threads.count)};
    list_tasks(&builder, tree);
    for (size_t i = 0; i < profile->threads.count; i++)
        tree->task_of_thread[i] = builder.nodes.items[builder.node_of_thread[i]].place;
}

void task_tree_deinit(struct task_tree *tree)
{
    VEC_FREE(&tree->tasks);
    free(TAKE(tree->task_of_thread));
}

size_t task_tree_end_of(const struct task_tree *tree, size_t task)
{
    size_t end = task + 1;
    while (end < tree->tasks.count && tree->tasks.items[end].depth > tree->tasks.items[task].depth)
        end++;
    return end;
}
