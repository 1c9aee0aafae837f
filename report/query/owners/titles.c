#include "report/query/owners/titles.h"

#include "format/base/text.h"
#include "format/event/event.h"

#define LONGEST_TITLE 200
#define MAX_NAMED 3
#define WIDTH_AMONG_OTHERS 50

/* Both ends of a command line tell more than its middle. */
static void add_within(struct buf *out, const char *text, size_t width)
{
    if (strlen(text) <= width) {
        buf_add_text(out, text);
        return;
    }
    const char *head_end = text, *tail = text + strlen(text) - width / 3;
    while ((size_t)(head_end - text) < width / 2)
        utf8_next(&head_end);
    while ((*tail & 0xc0) == 0x80)
        tail++;
    buf_printf(out, "%.*s ... %s", (int)(head_end - text), text, tail);
}

char *profile_title(const struct profile *profile)
{
    const struct profile_origin *origin = &profile->origin;
    AUTO_BUF struct buf title = {0};
    add_within(&title, profile_text(profile, origin->title ? origin->title : origin->command),
               LONGEST_TITLE);
    return buf_take_text(&title);
}

struct program {
    uint64_t rank;
    uint32_t name;
    size_t count;
};
typedef VEC(struct program) program_vec;

/* Returns the number of processes. Each counts for the first program that it is known to run. */
static size_t count_programs(const struct profile *profile, program_vec *programs)
{
    CLEANUP(idmap_deinit) struct idmap pids = {0};
    CLEANUP(idmap_deinit) struct idmap places = {0};
    VEC_FOR (process, &profile->processes) {
        if (!process->name || idmap_get(&pids, process->pid))
            continue;
        idmap_put(&pids, process->pid, true);
        if (!idmap_get(&places, process->name)) {
            VEC_PUSH(programs, {.rank = UINT64_MAX, .name = process->name});
            idmap_put(&places, process->name, programs->count);
        }
        struct program *program = &programs->items[idmap_get(&places, process->name) - 1];
        program->count++;
        program->rank--;
    }
    VEC_SORT_BY(programs, rank);
    return pids.count;
}

void profile_shorten_title(struct profile *profile)
{
    const char *command = profile_text(profile, profile->origin.command);
    if (!(profile->origin.flags & RECORDED_ATTACHED) || strlen(command) <= LONGEST_TITLE ||
        !strstr(command, ", "))
        return;
    AUTO_VEC program_vec programs = {0};
    size_t left = count_programs(profile, &programs);
    if (left < 2)
        return;
    AUTO_BUF struct buf title = {0};
    for (size_t i = 0; i < MIN(programs.count, (size_t)MAX_NAMED); i++) {
        const struct program *program = &programs.items[i];
        buf_printf(&title, "%s%s", i ? ", " : "", profile_text(profile, program->name));
        if (program->count > 1)
            buf_printf(&title, " (%zu processes)", program->count);
        left -= program->count;
    }
    if (left)
        buf_printf(&title, " and %zu more", left);
    profile->origin.title = profile_string(profile, buf_text(&title));
}

void profile_join_titles(struct profile *profile, const struct strtab *titles)
{
    const size_t count = strtab_count(titles) - 1;
    if (count < 2)
        return;
    AUTO_BUF struct buf title = {0};
    for (uint32_t i = 1; i <= MIN(count, (size_t)MAX_NAMED); i++) {
        buf_add_text(&title, i > 1 ? "; " : "");
        add_within(&title, strtab_text(titles, i), WIDTH_AMONG_OTHERS);
    }
    if (count > MAX_NAMED)
        buf_printf(&title, "; and %zu more", count - MAX_NAMED);
    profile->origin.title = profile_string(profile, buf_text(&title));
}
