#include "record/events/catalog.h"

#include <linux/perf_event.h>

#include "format/base/buf.h"
#include "format/base/spelling.h"
#include "record/events/pfm.h"

#define MAX_NEAR_MATCHES 4

#define SOFTWARE(name, alias, config, fires_in_kernel)                                             \
    {                                                                                              \
        name, alias, PERF_TYPE_SOFTWARE, PERF_COUNT_SW_##config, fires_in_kernel                   \
    }
#define HARDWARE(name, alias, config)                                                              \
    {                                                                                              \
        name, alias, PERF_TYPE_HARDWARE, PERF_COUNT_HW_##config, false                             \
    }
#define CACHE_RESULT(name, cache, operation, result)                                               \
    {                                                                                              \
        name, NULL, PERF_TYPE_HW_CACHE,                                                            \
            PERF_COUNT_HW_CACHE_##cache | PERF_COUNT_HW_CACHE_OP_##operation << 8 |                \
                PERF_COUNT_HW_CACHE_RESULT_##result << 16,                                         \
            false                                                                                  \
    }
#define CACHE(name, cache, operation)                                                              \
    CACHE_RESULT(name "s", cache, operation, ACCESS),                                              \
        CACHE_RESULT(name "-misses", cache, operation, MISS)

const struct named_event named_events[] = {
    SOFTWARE("cpu-clock", NULL, CPU_CLOCK, false),
    SOFTWARE("task-clock", NULL, TASK_CLOCK, false),
    SOFTWARE("page-faults", "faults", PAGE_FAULTS, false),
    SOFTWARE("minor-faults", NULL, PAGE_FAULTS_MIN, false),
    SOFTWARE("major-faults", NULL, PAGE_FAULTS_MAJ, false),
    SOFTWARE("context-switches", "cs", CONTEXT_SWITCHES, true),
    SOFTWARE("cpu-migrations", "migrations", CPU_MIGRATIONS, true),
    HARDWARE("cycles", "cpu-cycles", CPU_CYCLES),
    HARDWARE("instructions", NULL, INSTRUCTIONS),
    HARDWARE("cache-references", NULL, CACHE_REFERENCES),
    HARDWARE("cache-misses", NULL, CACHE_MISSES),
    HARDWARE("branches", "branch-instructions", BRANCH_INSTRUCTIONS),
    HARDWARE("branch-misses", NULL, BRANCH_MISSES),
    HARDWARE("ref-cycles", NULL, REF_CPU_CYCLES),
    HARDWARE("bus-cycles", NULL, BUS_CYCLES),
    HARDWARE("stalled-cycles-frontend", NULL, STALLED_CYCLES_FRONTEND),
    HARDWARE("stalled-cycles-backend", NULL, STALLED_CYCLES_BACKEND),
    CACHE("L1-dcache-load", L1D, READ),
    CACHE("L1-dcache-store", L1D, WRITE),
    CACHE("L1-icache-load", L1I, READ),
    CACHE("LLC-load", LL, READ),
    CACHE("LLC-store", LL, WRITE),
    CACHE("dTLB-load", DTLB, READ),
    CACHE("dTLB-store", DTLB, WRITE),
    CACHE("iTLB-load", ITLB, READ),
    CACHE("node-load", NODE, READ),
};
const size_t named_event_count = ARRAY_SIZE(named_events);

const struct named_event *named_event_find(const char *name)
{
    for (const struct named_event *each = named_events; each < named_events + named_event_count;
         each++)
        if (strcmp(name, each->name) == 0 || (each->alias && strcmp(name, each->alias) == 0))
            return each;
    return NULL;
}

bool parse_raw_event(const char *text, uint64_t *config)
{
    if (text[0] != 'r')
        return false;
    const char *digits = text + (strncmp(text, "r0x", 3) == 0 ? 3 : 1);
    const size_t count = strspn(digits, "0123456789abcdefABCDEF");
    if (!count || count > 16 || digits[count])
        return false;
    *config = strtoull(digits, NULL, 16);
    return true;
}

struct error *refuse_unknown_event(const char *name, const struct strtab *known)
{
    /* A name that holds the word ranks just after those that are one slip away. */
    const size_t length = strlen(name), limit = MIN(2 + length / 4, (size_t)5);
    const char *last_part = strrchr(name, ':') ? strrchr(name, ':') + 1 : name;
    AUTO_BUF struct buf near = {0};
    size_t count = 0;
    for (size_t distance = 0; distance < limit && !count; distance++)
        for (uint32_t i = 1; i < strtab_count(known) && count < MAX_NEAR_MATCHES; i++) {
            const char *each = strtab_text(known, i);
            if (edit_distance(name, each, limit) == distance ||
                (distance == 2 && strlen(last_part) > 2 && strcasestr(each, last_part)))
                buf_printf(&near, count++ ? ", %s" : "%s", each);
        }
    return count ? error_new("unknown event '%s'; did you mean %s? 'sprof list' shows all", name,
                             buf_text(&near))
                 : error_new("unknown event '%s'; 'sprof list' shows the events", name);
}

static struct error *refuse(const char *name)
{
    CLEANUP(strtab_deinit) struct strtab known = {0};
    for (size_t i = 0; i < named_event_count; i++)
        strtab_intern(&known, named_events[i].name);
    pfm_list(&known);
    struct error *error = refuse_unknown_event(name, &known);
    return pfm_obstacle() && strpbrk(name, "._")
               ? error_context(error, "%s, so the CPU's own names are not known", pfm_obstacle())
               : error;
}

struct error *catalog_find(const char *name, struct strtab *texts, struct event_spec *spec)
{
    const struct named_event *named = named_event_find(name);
    spec->name = strtab_keep(texts, named ? named->name : name);
    spec->kind = SPEC_HARDWARE;
    if (named) {
        spec->code = (struct event_code){named->type, {named->config}};
        spec->fires_in_kernel = named->fires_in_kernel;
        if (named->type == PERF_TYPE_SOFTWARE)
            spec->kind = named->config <= PERF_COUNT_SW_TASK_CLOCK ? SPEC_CLOCK : SPEC_SOFTWARE;
        return NULL;
    }
    spec->code.type = PERF_TYPE_RAW;
    if (parse_raw_event(name, &spec->code.config[0]) || pfm_find(name, &spec->code))
        return NULL;
    if (!strchr(name, ':') || strstr(name, "::"))
        return refuse(name);
    /* Whether it exists is known only to those who may look. */
    spec->kind = SPEC_TRACEPOINT;
    spec->subject = spec->name;
    return NULL;
}
