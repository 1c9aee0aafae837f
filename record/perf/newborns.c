#include "record/perf/newborns.h"

void newborns_deinit(struct newborns *newborns)
{
    idmap_deinit(&newborns->unsampled);
}

void newborns_see(struct newborns *newborns, const struct event *event)
{
    /* Threads that were there on attaching have no parent. */
    if (event->kind == EVENT_THREAD && event->parent.tid && !newborns->is_paused) {
        newborns->count++;
        idmap_put(&newborns->unsampled, event->tid, true);
    } else if ((event->kind == EVENT_SAMPLE || event->kind == EVENT_EXIT) &&
               idmap_get(&newborns->unsampled, event->tid)) {
        newborns->sampled_count += event->kind == EVENT_SAMPLE;
        idmap_remove(&newborns->unsampled, event->tid);
    }
}
