#include "report/resolve/waits/things.h"

#include <inttypes.h>

#include "format/event/wait_keys.h"
#include "format/profile/attributes.h"
#include "format/profile/frame_name.h"
#include "symbol/elf/demangle.h"
#include "symbol/elf/elf_lookup.h"
#include "symbol/runtime/own_code.h"

#define FRAMES_THAT_TELL 6

static const char *const nouns[] = {
    [FUTEX_OF_UNKNOWN] = THING_FUTEX,       [FUTEX_OF_MUTEX] = THING_LOCK,
    [FUTEX_OF_OTHER_LOCK] = THING_LOCK,     [FUTEX_OF_RWLOCK] = THING_RWLOCK,
    [FUTEX_OF_CONDITION] = THING_CONDITION, [FUTEX_OF_SEMAPHORE] = THING_SEMAPHORE,
    [FUTEX_OF_BARRIER] = "barrier",         [FUTEX_OF_THREAD] = THING_THREAD,
};

void wait_things_deinit(struct wait_things *things)
{
    idmap_deinit(&things->kinds);
    idmap_deinit(&things->names);
    idmap_deinit(&things->sets);
    VEC_FREE(&things->nameless);
}

/* Rust's names are mangled, but have these parts as they are. */
static enum futex_kind kind_by_name(const char *name)
{
    static const struct {
        const char *part;
        enum futex_kind kind;
    } marks[] = {
        {"pthread_mutex_", FUTEX_OF_MUTEX},       {"mutex_cond_lock", FUTEX_OF_MUTEX},
        {"pthread_rwlock_", FUTEX_OF_RWLOCK},     {"pthread_cond_", FUTEX_OF_CONDITION},
        {"pthread_barrier_", FUTEX_OF_BARRIER},   {"pthread_join", FUTEX_OF_THREAD},
        {"pthread_clockjoin", FUTEX_OF_THREAD},   {"pthread_timedjoin", FUTEX_OF_THREAD},
        {"sem_wait", FUTEX_OF_SEMAPHORE},         {"sem_timedwait", FUTEX_OF_SEMAPHORE},
        {"sem_clockwait", FUTEX_OF_SEMAPHORE},    {"lll_lock_wait_private", FUTEX_OF_OTHER_LOCK},
        {"lock_contended", FUTEX_OF_OTHER_LOCK},  {"read_contended", FUTEX_OF_OTHER_LOCK},
        {"write_contended", FUTEX_OF_OTHER_LOCK}, {"Condvar", FUTEX_OF_CONDITION},
    };
    for (size_t i = 0; i < ARRAY_SIZE(marks); i++)
        if (strstr(name, marks[i].part))
            return marks[i].kind;
    return FUTEX_OF_UNKNOWN;
}

static enum futex_kind kind_at(const struct site *site)
{
    uint64_t elf_address;
    struct module *module = site->module_sites->module;
    const struct symbol *function =
        site->module_sites->has_binary &&
                elf_file_address_of(module_binary(module), site->file_offset, &elf_address)
            ? symtab_find(module_symbols(module), elf_address)
            : NULL;
    return function ? kind_by_name(function->name) : FUTEX_OF_UNKNOWN;
}

enum futex_kind wait_things_kind(struct wait_things *things, const struct walk *walk)
{
    for (size_t i = 0; i < MIN(walk->frames.count, (size_t)FRAMES_THAT_TELL); i++) {
        const struct site *site = site_of(walk->frames.items[i].site);
        if (!idmap_get(&things->kinds, site->number))
            idmap_put(&things->kinds, site->number, kind_at(site) + 1);
        const enum futex_kind kind = idmap_get(&things->kinds, site->number) - 1;
        if (kind != FUTEX_OF_UNKNOWN)
            return kind;
    }
    return FUTEX_OF_UNKNOWN;
}

/* A binary's variables lie above its code. Returns how far into the variable the address is. */
static uint64_t add_variable(struct sites *sites, uint64_t address, struct buf *out)
{
    const struct mapping *code = maps_last_up_to(&sites->space->maps, address);
    const struct elf_file *binary = code ? module_binary(code->module) : NULL;
    if (!binary)
        return 0;
    VEC_FOR (segment, &binary->segments) {
        if (!elf_segment_is_code(segment))
            continue;
        const uint64_t elf_address =
            mapping_file_offset(code, address) + segment->p_vaddr - segment->p_offset;
        const struct elf_file *debug_file = module_debug_file(code->module);
        uint64_t start = elf_address;
        const char *name = elf_variable_at(binary, elf_address, &start);
        name = name || !debug_file ? name : elf_variable_at(debug_file, elf_address, &start);
        if (name)
            demangle(name, out);
        return elf_address - start;
    }
    return 0;
}

/* Within a variable that is larger than any one lock, the offset tells its things apart. */
static uint32_t name_of(struct wait_things *things, struct sites *sites, uint32_t pid,
                        uint64_t address, enum futex_kind kind)
{
    enum {
        LARGEST_THING = 56
    };
    struct profile *profile = sites->profile;
    if (kind == FUTEX_OF_THREAD)
        return profile_string(profile, nouns[kind]);
    /* These have two futexes in one word. */
    address &= kind == FUTEX_OF_RWLOCK || kind == FUTEX_OF_CONDITION ? ~UINT64_C(7) : UINT64_MAX;
    const uint64_t place[] = {pid, address, kind}, key = hash_bytes(place, sizeof place);
    if (idmap_get(&things->names, key))
        return (uint32_t)idmap_get(&things->names, key);
    AUTO_BUF struct buf name = {0};
    buf_printf(&name, "%s ", nouns[kind]);
    const size_t bare = name.size;
    const uint64_t offset = add_variable(sites, address, &name);
    const bool is_named = name.size > bare;
    if (!is_named)
        buf_printf(&name, "%#" PRIx64 " of process %u", address, pid);
    else if (offset >= (kind == FUTEX_OF_MUTEX ? 8 : LARGEST_THING))
        buf_printf(&name, "+%" PRIu64, offset);
    const uint32_t string = profile_string(profile, buf_text(&name));
    if (!is_named)
        VEC_PUSH(&things->nameless, {string, kind, profile->samples.count});
    idmap_put(&things->names, key, string);
    return string;
}

static int64_t number_in(const struct attribute_set *set, const char *key)
{
    for (size_t i = 0; key && i < set->count; i++)
        if (set->items[i].type == ATTRIBUTE_NUMBER && strcmp(set->items[i].key, key) == 0)
            return set->items[i].number;
    return 0;
}

static uint32_t make_set(struct wait_things *things, struct sites *sites, const struct event *wait,
                         enum futex_kind kind)
{
    static const char *const owner_keys[ARRAY_SIZE(nouns)] = {[FUTEX_OF_MUTEX] = FUTEX_OWNER_KEY,
                                                              [FUTEX_OF_RWLOCK] = FUTEX_WRITER_KEY,
                                                              [FUTEX_OF_THREAD] = FUTEX_JOINED_KEY};
    const struct attribute_set *recorded = wait->sample.attributes;
    struct profile *profile = sites->profile;
    AUTO_VEC profile_attribute_vec items = {0};
    for (size_t i = 0; i < recorded->count; i++) {
        const struct attribute *item = &recorded->items[i];
        if (strncmp(item->key, FUTEX_KEY, strlen(FUTEX_KEY)) != 0 || item->type != ATTRIBUTE_NUMBER)
            VEC_PUSH(&items, {item->type, profile_string(profile, item->key),
                              profile_string(profile, item->text), item->number});
    }
    const uint64_t futex = (uint64_t)number_in(recorded, FUTEX_KEY);
    const int64_t owner = futex ? number_in(recorded, owner_keys[kind]) : 0;
    if (futex)
        VEC_PUSH(&items, {ATTRIBUTE_TEXT, profile_string(profile, WAIT_KEY),
                          name_of(things, sites, wait->pid, futex, kind), 0});
    if (owner)
        VEC_PUSH(&items, {ATTRIBUTE_NUMBER, profile_string(profile, WAITED_THREAD_KEY), 0, owner});
    return profile_attribute_set(profile, &items);
}

uint32_t wait_things_set(struct wait_things *things, struct sites *sites, const struct event *wait,
                         enum futex_kind kind)
{
    const uint64_t parts[] = {wait->sample.attributes->hash, wait->pid, kind};
    const uint64_t key = hash_bytes(parts, sizeof parts);
    if (!idmap_get(&things->sets, key))
        idmap_put(&things->sets, key, make_set(things, sites, wait, kind) + UINT64_C(1));
    return (uint32_t)(idmap_get(&things->sets, key) - 1);
}

void wait_parts_add(u32_vec *parts, struct profile *profile, const struct event *wait)
{
    const struct attribute_set *recorded = wait->sample.attributes;
    parts->count = wait->sample.flags & SAMPLE_REPEATS ? parts->count : 0;
    if (!recorded || !wait->sample.weight)
        return;
    const int64_t waker = number_in(recorded, WAKER_KEY);
    if (!waker) {
        VEC_PUSH(parts, (uint32_t)profile->samples.count - 1);
        return;
    }
    VEC_FOR (part, parts) {
        const uint32_t set = profile_attributes_of(profile, *part);
        AUTO_VEC profile_attribute_vec items = {0};
        for (size_t i = 0; i < profile_attribute_count(profile, set); i++)
            VEC_PUSH(&items, profile_attribute_at(profile, set, i));
        VEC_PUSH(&items, {ATTRIBUTE_NUMBER, profile_string(profile, WAKER_KEY), 0, waker});
        if (set)
            profile->sample_attributes.items[*part] = profile_attribute_set(profile, &items);
    }
    parts->count = 0;
}

void wait_things_finish(struct wait_things *things, struct profile *profile)
{
    CLEANUP(idmap_deinit) struct idmap new_names = {0};
    VEC_FOR (thing, &things->nameless) {
        const uint32_t function =
            thing->sample < profile->samples.count
                ? stack_own_function(profile, profile->samples.items[thing->sample].stack)
                : 0;
        AUTO_BUF struct buf name = {0};
        buf_printf(&name, function ? "%s of " : "%s", nouns[thing->kind]);
        if (function)
            add_untitled_name(&name, profile, &profile->functions.items[function]);
        idmap_put(&new_names, thing->placeholder, profile_string(profile, buf_text(&name)));
    }
    VEC_FOR (item, &profile->attributes)
        if (idmap_get(&new_names, item->text))
            item->text = (uint32_t)idmap_get(&new_names, item->text);
}
