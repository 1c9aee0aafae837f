#include "symbol/module/address_spaces.h"

static void space_destroy(struct address_space *space)
{
    maps_deinit(&space->maps);
    idmap_deinit(&space->threads);
    free(space);
}

void address_spaces_deinit(struct address_spaces *spaces)
{
    IDMAP_FOR (entry, &spaces->by_pid)
        space_destroy(entry->pointer);
    idmap_deinit(&spaces->by_pid);
    module_set_deinit(&spaces->modules);
}

struct address_space *address_space_of(struct address_spaces *spaces, uint32_t pid)
{
    struct address_space *space = idmap_get_pointer(&spaces->by_pid, pid);
    if (!space) {
        space = NEW(struct address_space);
        space->generation = ++spaces->generation;
        idmap_put_pointer(&spaces->by_pid, pid, space);
    }
    return space;
}

/* A fork or an exec: one thread, and the parent's maps or none. */
static void begin_program(struct address_spaces *spaces, const struct event *event,
                          uint32_t parent_pid)
{
    struct address_space *space = address_space_of(spaces, event->pid);
    const struct address_space *parent = idmap_get_pointer(&spaces->by_pid, parent_pid);
    maps_copy(&space->maps, parent && parent_pid ? &parent->maps : &(struct maps){0});
    space->generation = ++spaces->generation;
    idmap_clear(&space->threads);
    idmap_put(&space->threads, event->tid, true);
}

/* A process outlives its leader for as long as any thread remains. */
static void end_thread(struct address_spaces *spaces, const struct event *event)
{
    struct address_space *space = idmap_get_pointer(&spaces->by_pid, event->pid);
    if (!space || !idmap_get(&space->threads, event->tid))
        return;
    idmap_remove(&space->threads, event->tid);
    if (space->threads.count == 0) {
        idmap_remove(&spaces->by_pid, event->pid);
        space_destroy(space);
    }
}

static void add_mapping(struct address_spaces *spaces, uint32_t pid, const struct map_event *map)
{
    struct module *module = module_set_find(&spaces->modules, pid, map);
    struct address_space *space = address_space_of(spaces, pid);
    const uint64_t file_offset = module->kind == MODULE_ANONYMOUS ? map->start : map->file_offset;
    maps_add(&space->maps, (struct mapping){map->start, map->end, file_offset, module});
    space->generation = ++spaces->generation;
}

void address_spaces_apply(struct address_spaces *spaces, const struct event *event)
{
    switch (event->kind) {
    case EVENT_THREAD:
        if (event->parent.pid && event->parent.pid != event->pid)
            begin_program(spaces, event, event->parent.pid);
        else
            idmap_put(&address_space_of(spaces, event->pid)->threads, event->tid, true);
        break;
    case EVENT_EXEC:
        begin_program(spaces, event, 0);
        break;
    case EVENT_EXIT:
        end_thread(spaces, event);
        break;
    case EVENT_MAP:
        add_mapping(spaces, event->pid, &event->map);
        break;
    case EVENT_VDSO:
        module_set_provide_vdso(&spaces->modules, event->vdso.bytes, event->vdso.size);
        break;
    default:
        break;
    }
}

bool *address_spaces_used_modules(const struct address_spaces *spaces)
{
    bool *is_used = NEW_ARRAY(bool, spaces->modules.modules.count);
    VEC_FOR (module, &spaces->modules.modules)
        is_used[(*module)->index] = (*module)->kind == MODULE_VDSO;
    IDMAP_FOR (entry, &spaces->by_pid) {
        const struct address_space *space = entry->pointer;
        VEC_FOR (run, &space->maps.runs)
            VEC_FOR (mapping, &run->mappings)
                is_used[mapping->module->index] = true;
    }
    return is_used;
}

void address_spaces_sweep(struct address_spaces *spaces)
{
    /* A thread's last samples may follow its exit, and leave an empty space behind. */
    AUTO_VEC u32_vec empty = {0};
    IDMAP_FOR (entry, &spaces->by_pid) {
        const struct address_space *space = entry->pointer;
        if (!space->threads.count && !space->maps.runs.count)
            VEC_PUSH(&empty, (uint32_t)entry->key);
    }
    VEC_FOR (pid, &empty) {
        space_destroy(idmap_get_pointer(&spaces->by_pid, *pid));
        idmap_remove(&spaces->by_pid, *pid);
    }
    AUTO_FREE bool *is_used = address_spaces_used_modules(spaces);
    module_set_keep(&spaces->modules, is_used);
}
