#include <fnmatch.h>

#include "cli/commands.h"
#include "cli/output/destination.h"
#include "cli/output/messages.h"
#include "format/base/text.h"
#include "record/events/catalog.h"
#include "record/events/pfm.h"
#include "record/perf/triggers/calls.h"
#include "record/perf/triggers/triggers.h"
#include "record/target/denial.h"

struct event_table {
    struct option_sink sink;
    const char *pattern;
    struct buf available, missing;
};

static struct error *take(struct option_sink *sink, const struct option *option)
{
    struct event_table *table = CONTAINER_OF(sink, struct event_table, sink);
    if (table->pattern)
        return error_new("give one pattern, in quotes if it has a wildcard");
    table->pattern = option->value;
    return NULL;
}

static bool is_wanted(const struct event_table *table, const char *name)
{
    return !table->pattern || strcasestr(name, table->pattern) ||
           fnmatch(table->pattern, name, FNM_CASEFOLD) == 0;
}

static void add_row(struct buf *rows, const char *name, const char *remark)
{
    buf_printf(rows, "  %-28s  %s\n", name, remark);
}

/* Destroys the error. */
static void add_verdict(struct event_table *table, const char *name, const char *kind,
                        struct error *obstacle)
{
    add_row(obstacle ? &table->missing : &table->available, name,
            obstacle ? obstacle->message : kind);
    error_destroy(obstacle);
}

/* Why perf_event is denied altogether, or NULL. */
static struct error *check_perf(void)
{
    const int code = perf_probe(perf_dummy_attributes());
    return code ? explain_perf_denial(code) : NULL;
}

static bool can_sample(const char *name)
{
    CLEANUP(event_list_deinit) struct event_list events = {0};
    struct error *error = event_list_add(&events, name);
    error = error ? error : event_list_finish(&events, 1, false);
    error = error ? error : trigger_try_event(&events.specs.items[0]);
    const bool succeeded = !error;
    error_destroy(error);
    return succeeded;
}

static void list_named(struct event_table *table, bool has_perf)
{
    for (const struct named_event *each = named_events; each < named_events + named_event_count;
         each++) {
        const bool is_software = each->type == PERF_TYPE_SOFTWARE;
        const bool is_clock = is_software && each->config <= PERF_COUNT_SW_TASK_CLOCK;
        if (!is_wanted(table, each->name))
            continue;
        if (is_clock)
            add_row(&table->available, each->name, has_perf ? "CPU time" : "CPU time, by ptrace");
        else if (can_sample(each->name))
            add_row(&table->available, each->name, is_software ? "software" : "hardware");
        else
            add_row(&table->missing, each->name,
                    !has_perf     ? "needs perf_event"
                    : is_software ? "needs root"
                                  : "needs a hardware counter, which this machine lacks");
    }
}

/* Without a pattern, each family has one row. */
static void add_names(struct event_table *table, const struct strtab *names, char separator,
                      const char *kind)
{
    for (uint32_t i = 1, end; i < strtab_count(names); i = end) {
        const char *name = strtab_text(names, i);
        const size_t length = (size_t)(strchrnul(name, separator) - name) + 1;
        for (end = i + 1; !table->pattern && end < strtab_count(names) &&
                          strncmp(name, strtab_text(names, end), length) == 0;)
            end++;
        AUTO_FREE char *family = xasprintf("%.*s*", (int)length, name);
        AUTO_FREE char *count = xasprintf("%u of them: %s", end - i, kind);
        if (is_wanted(table, name))
            add_row(&table->available, end > i + 1 ? family : name, end > i + 1 ? count : kind);
    }
}

static void list_cpus_own(struct event_table *table)
{
    CLEANUP(strtab_deinit) struct strtab names = {0};
    if (!can_sample("cycles"))
        return;
    pfm_list(&names);
    add_names(table, &names, '.', "hardware");
    if (pfm_obstacle() && !table->pattern)
        add_row(&table->missing, "the CPU's own names", pfm_obstacle());
    if (is_wanted(table, "rNNNN"))
        add_row(&table->available, "rNNNN, PMU/TERM=VALUE,.../", "hardware, by number");
}

static void list_traced(struct event_table *table)
{
    CLEANUP(strtab_deinit) struct strtab names = {0};
    struct error *error = tracepoints_list(&names);
    add_names(table, &names, ':', "tracepoint");
    if (error && (!table->pattern || strchr(table->pattern, ':') || !table->available.size))
        add_row(&table->missing, "SYSTEM:TRACEPOINT", error->message);
    error_destroy(error);
    if (is_wanted(table, "kprobe:FUNCTION"))
        add_verdict(table, "kprobe:FUNCTION", "calls in the kernel",
                    probes_can_be_had("kprobe")
                        ? NULL
                        : error_new("needs root, and a kernel with kprobes"));
    bool by_uprobes;
    if (!is_wanted(table, "call:FUNCTION[@FILE]"))
        return;
    error = calls_can_be_counted(&by_uprobes);
    add_verdict(table, "call:FUNCTION[@FILE]",
                by_uprobes ? "calls, by a uprobe" : "calls, by a hardware breakpoint", error);
}

static struct error *show(struct event_table *table)
{
    struct error *denial = check_perf();
    list_named(table, !denial);
    list_cpus_own(table);
    list_traced(table);
    if (denial && table->missing.size)
        buf_printf(&table->missing, "%s\n", denial->message);
    error_destroy(denial);
    if (!table->available.size && !table->missing.size)
        return error_new("no event matches '%s'", table->pattern);
    struct destination destination;
    TRY(destination_open(&destination, NULL, &(text_vec){0}));
    if (table->available.size)
        buf_printf(&destination.out.buf, "For -e:\n%s%s", buf_text(&table->available),
                   table->missing.size ? "\n" : "");
    if (table->missing.size)
        buf_printf(&destination.out.buf, "Not available here:\n%s", buf_text(&table->missing));
    return destination_finish(&destination, NULL);
}

static int run(char **arguments)
{
    struct event_table table = {.sink.take = take};
    int status;
    if (options_parse(&list_command, arguments, &table.sink, &status))
        status = fail(show(&table), EXIT_FAILURE);
    buf_deinit(&table.available);
    buf_deinit(&table.missing);
    return status;
}

const struct command_spec list_command = {
    .name = "list",
    .summary = "Show the events that can be sampled here, and what the rest would need",
    .usage = "[PATTERN]",
    .groups = (const struct option_group *const[]){NULL},
    .run = run,
};
