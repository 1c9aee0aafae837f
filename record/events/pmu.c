#include "record/events/pmu.h"

#include <glob.h>
#include <linux/perf_event.h>

#include "format/base/file.h"
#include "format/base/path.h"
#include "record/events/catalog.h"
#include "record/proc/procfs.h"

#define DEVICES "/sys/bus/event_source/devices"

/* Where a generic event names the PMU that is to count it. */
#define PMU_TYPE_SHIFT 32

static bool read_line(const char *pmu, const char *folder, const char *name, struct buf *line)
{
    AUTO_FREE char *path = xasprintf(DEVICES "/%s/%s/%s", pmu, folder, name);
    if (!*pmu || file_read_all(path, 4 * KIB, line))
        return false;
    line->size = strcspn(buf_text(line), "\n");
    return true;
}

bool pmu_type(const char *pmu, uint32_t *type)
{
    AUTO_BUF struct buf line = {0};
    if (!read_line(pmu, ".", "type", &line))
        return false;
    *type = (uint32_t)strtoul(buf_text(&line), NULL, 10);
    return true;
}

static uint64_t *config_named(const char *name, size_t length, struct event_code *code)
{
    static const char *const names[] = {"config", "config1", "config2"};
    for (size_t i = 0; i < ARRAY_SIZE(names); i++)
        if (strlen(names[i]) == length && strncmp(name, names[i], length) == 0)
            return &code->config[i];
    return NULL;
}

bool pmu_place_field(const char *format, uint64_t value, struct event_code *code)
{
    const size_t length = strcspn(format, ":");
    uint64_t *config = format[length] ? config_named(format, length, code) : NULL;
    AUTO_VEC u32_vec bits = {0};
    if (!config)
        return false;
    procfs_parse_ranges(format + length + 1, 64, &bits);
    VEC_FOR (bit, &bits) {
        *config = (*config & ~(UINT64_C(1) << *bit)) | (value & 1) << *bit;
        value >>= 1;
    }
    return value == 0;
}

static struct error *set_field(const char *pmu, const char *field, uint64_t value,
                               struct event_code *code)
{
    uint64_t *whole = config_named(field, strlen(field), code);
    AUTO_BUF struct buf format = {0};
    if (whole)
        *whole = value;
    else if (!read_line(pmu, "format", field, &format))
        return error_new("%s has no event or field '%s'; " DEVICES "/%s lists them", pmu, field,
                         pmu);
    else if (!pmu_place_field(buf_text(&format), value, code))
        return error_new("%s's %s cannot hold %#llx", pmu, field, (unsigned long long)value);
    return NULL;
}

struct error *pmu_apply_term(const char *pmu, const char *term, const uint64_t *value,
                             struct event_code *code)
{
    AUTO_BUF struct buf fields = {0};
    if (value)
        return set_field(pmu, term, *value, code);
    if (parse_raw_event(term, &code->config[0]))
        return NULL;
    if (!read_line(pmu, "events", term, &fields)) {
        const struct named_event *generic = named_event_find(term);
        if (!generic || generic->type != PERF_TYPE_HARDWARE)
            return set_field(pmu, term, 1, code);
        *code = (struct event_code){PERF_TYPE_HARDWARE,
                                    {generic->config | (uint64_t)code->type << PMU_TYPE_SHIFT}};
        return NULL;
    }
    for (char *rest = buf_text(&fields), *field; (field = strsep(&rest, ","));) {
        const char *name = strsep(&field, "=");
        TRY(set_field(pmu, name, field ? strtoull(field, NULL, 0) : 1, code));
    }
    return NULL;
}

void pmu_list_core_kinds(core_kind_vec *kinds)
{
    glob_t found;
    if (glob(DEVICES "/*/cpus", 0, NULL, &found))
        return;
    for (size_t i = 0; i < found.gl_pathc; i++) {
        AUTO_FREE char *folder = path_directory(found.gl_pathv[i]);
        AUTO_BUF struct buf list = {0};
        struct core_kind kind = {0};
        if (!pmu_type(path_base(folder), &kind.type) ||
            !read_line(path_base(folder), ".", "cpus", &list))
            continue;
        procfs_parse_ranges(buf_text(&list), MAX_CPUS, &kind.cpus);
        VEC_PUSH(kinds, kind);
    }
    globfree(&found);
}

void core_kinds_deinit(core_kind_vec *kinds)
{
    VEC_FOR (kind, kinds)
        VEC_FREE(&kind->cpus);
    VEC_FREE(kinds);
}

static bool has_cpu(const struct core_kind *kind, unsigned cpu)
{
    VEC_FOR (each, &kind->cpus)
        if (*each == cpu)
            return true;
    return false;
}

bool pmu_adapt_to_cpu(const core_kind_vec *kinds, unsigned cpu, struct event_code *code)
{
    const bool is_generic = code->type == PERF_TYPE_HARDWARE || code->type == PERF_TYPE_HW_CACHE;
    const uint64_t named = is_generic ? code->config[0] >> PMU_TYPE_SHIFT : code->type;
    VEC_FOR (kind, kinds) {
        if (kinds->count > 1 && named == kind->type)
            return has_cpu(kind, cpu);
        if (kinds->count > 1 && is_generic && !named && has_cpu(kind, cpu))
            code->config[0] |= (uint64_t)kind->type << PMU_TYPE_SHIFT;
    }
    return true;
}
