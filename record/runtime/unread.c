#include "record/runtime/unread.h"

#include "format/base/path.h"
#include "format/base/text.h"
#include "record/proc/memory_map.h"

/* A running interpreter has more return addresses on a stack than loading it leaves behind. */
#define MIN_RETURN_ADDRESSES 4
#define MAX_ENTRY_SIZE 256
/* One that cannot be read is looked for in every Nth sample, until it is seen to run. */
#define IDLE_CHECK_INTERVAL 8

static bool holds_code(const struct loaded_runtime *loaded, uint64_t address)
{
    return loaded->image->entry ? address - loaded->bias - loaded->image->entry - 1 < MAX_ENTRY_SIZE
                                : address >= loaded->code_start && address < loaded->code_end;
}

static bool is_running(const struct loaded_runtime *loaded, const struct sample_event *sample)
{
    size_t count = 0;
    for (size_t r = 0; r < sample->region_count; r++)
        for (size_t i = 0; i < sample->regions[r].word_count; i++)
            if (holds_code(loaded, sample->regions[r].words[i]) &&
                (++count == MIN_RETURN_ADDRESSES || loaded->image->entry))
                return true;
    return false;
}

/* No event tells of an unloading, and other code may have taken its place. */
static bool was_unloaded(const struct loaded_runtime *loaded, uint32_t tid)
{
    CLEANUP(memory_map_deinit) struct memory_map map = {0};
    if (memory_map_read(tid, &map) || !map.areas.count)
        return false;
    VEC_FOR (area, &map.areas)
        if (area->start < loaded->code_end && loaded->code_start < area->end &&
            text_starts_with(path_base(area->name), path_base(loaded->path)))
            return false;
    return true;
}

char *explain_unread(struct loaded_runtime *loaded, const struct event *event)
{
    if (loaded->idle_samples++ % IDLE_CHECK_INTERVAL || !is_running(loaded, &event->sample))
        return NULL;
    const char *reason = TAKE(loaded->untold_reason);
    if (was_unloaded(loaded, event->tid))
        return NULL;
    const struct runtime_image *image = loaded->image;
    AUTO_BUF struct buf note = {0};
    buf_add_text(&note, image->runtime->name);
    if (image->major)
        buf_printf(&note, image->runtime->has_one_number ? " %u" : " %u.%u", image->major,
                   image->minor);
    buf_printf(&note, " in %s %s: %s", loaded->path,
               image->runtime->has_perf_map ? "is named only by its perf map"
                                            : "shows native frames only",
               reason);
    if (image->runtime->advice)
        buf_printf(&note, "; %s", image->runtime->advice);
    return buf_take_text(&note);
}
