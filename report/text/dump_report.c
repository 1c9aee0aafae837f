#include "report/text/dump_report.h"

#include "format/base/json.h"
#include "format/base/text.h"
#include "format/base/units.h"
#include "format/profile/frame_name.h"
#include "report/query/tally.h"
#include "symbol/runtime/own_code.h"

#define LINE_WIDTH 100

static const struct profile_function *function_of(const struct profile *profile,
                                                  const struct dumped_frame *frame)
{
    return &profile->functions.items[frame->frame.function];
}

/* A process has one entry for each program that it has run. */
static const struct profile_process *process_of(const struct profile *profile, uint32_t pid)
{
    const struct profile_process *found = profile->processes.items;
    VEC_FOR (process, &profile->processes)
        found = process->pid == pid ? process : found;
    return found;
}

static bool begins_process(const struct dump *dump, const struct dumped *thread)
{
    return thread == dump->threads.items || thread[-1].report.pid != thread->report.pid;
}

/* Ends the line, and starts `line` afresh. */
static void write_line(struct output *out, struct buf *line)
{
    text_add_printable(&out->buf, buf_text(line));
    buf_add_byte(&out->buf, '\n');
    line->size = 0;
    output_spill(out);
}

static void add_thread(struct buf *line, const struct dump *dump, const struct dumped *thread)
{
    buf_printf(line, "%u \"%s\"", thread->report.tid, profile_text(dump->profile, thread->name));
    if (thread->report.pid != thread->report.tid &&
        dump->threads.items[0].report.pid != VEC_LAST(&dump->threads).report.pid)
        buf_printf(line, " of process %u", thread->report.pid);
}

static void add_holder(struct buf *line, const struct dump *dump, const struct dumped *waiter)
{
    const struct awaited *awaited = &waiter->awaited;
    if (awaited->tid || awaited->pid)
        buf_printf(line, ", %s %s ", awaited->is_lock ? "held by" : "for",
                   awaited->tid ? "thread" : "process");
    else if (awaited->is_lock)
        buf_add_text(line, ", holder unknown");
    if (waiter->holder)
        add_thread(line, dump, waiter->holder);
    else if (awaited->tid || awaited->pid)
        buf_printf(line, "%u", awaited->tid ? awaited->tid : awaited->pid);
}

static void add_state(struct buf *line, const struct dump *dump, const struct dumped *dumped)
{
    buf_add_text(line, dumped->state);
    if (dumped->awaited.thing)
        buf_printf(line, " on %s", profile_text(dump->profile, dumped->awaited.thing));
    add_holder(line, dump, dumped);
}

static void add_frame(struct buf *line, const struct profile *profile,
                      const struct dumped_frame *frame)
{
    const struct profile_function *function = function_of(profile, frame);
    add_frame_name(line, profile, frame->frame, NAME_WITH_LINE | NAME_BESIDE_MODULE);
    if (!frame->frame.line && function->kind == FUNCTION_NATIVE && function->module)
        buf_printf(line, " (%s)", module_name(profile, function->module));
}

static void write_kernel_stack(struct output *out, const char *names)
{
    AUTO_BUF struct buf line = {0};
    for (size_t length; (length = strcspn(names, " ")); names += length + (names[length] != 0)) {
        buf_printf(&line, "    %.*s" KERNEL_SUFFIX, (int)length, names);
        write_line(out, &line);
    }
}

/* Only for a thread that no signal would move does the kernel's part tell more than the call. */
static void write_stack(const struct profile *profile, const struct dumped *dumped,
                        struct output *out)
{
    AUTO_BUF struct buf line = {0};
    AUTO_VEC dumped_frame_vec frames = {0};
    dump_list_frames(profile, dumped->stack, &frames);
    if (dumped->report.state == 'D')
        write_kernel_stack(out, profile_text(profile, dumped->awaited.kernel_stack));
    if (!frames.count && dumped->report.state != 'Z' && dumped->report.state != 'X')
        buf_add_text(&out->buf, "    " NOT_SAMPLED_NAME "\n");
    for (size_t i = 0, variables = 0; i < frames.count; i++) {
        const struct profile_function *function = function_of(profile, &frames.items[i]);
        if (variables) {
            buf_printf(&line, "        %s = %s", profile_text(profile, function->name),
                       profile_text(profile, function->file));
        } else {
            buf_add_text(&line, "    ");
            add_frame(&line, profile, &frames.items[i]);
        }
        variables = variables ? variables - 1 : frames.items[i].variable_count;
        write_line(out, &line);
    }
}

/* The innermost frame of the program's own. */
static void add_place(struct buf *line, const struct profile *profile, uint32_t stack)
{
    AUTO_VEC u32_vec own = {0};
    AUTO_VEC dumped_frame_vec frames = {0};
    stack_own_functions(profile, stack, &own);
    dump_list_frames(profile, stack, &frames);
    for (size_t i = 0; i < frames.count; i += 1 + frames.items[i].variable_count) {
        VEC_FOR (function, &own) {
            if (*function != frames.items[i].frame.function)
                continue;
            buf_add_text(line, " in ");
            add_frame(line, profile, &frames.items[i]);
            return;
        }
    }
}

static void write_deadlock(const struct dump *dump, const struct dumped *first, struct output *out)
{
    AUTO_BUF struct buf line = {0};
    buf_add_text(&out->buf, "\nDeadlock:\n");
    const struct dumped *thread = first;
    do {
        buf_add_text(&line, "    thread ");
        add_thread(&line, dump, thread);
        buf_add_text(&line, " waits");
        add_place(&line, dump->profile, thread->stack);
        buf_printf(&line, " on %s", profile_text(dump->profile, thread->awaited.thing));
        add_holder(&line, dump, thread);
        write_line(out, &line);
        thread = thread->holder;
    } while (thread != first);
}

/* Calls on one line may be several instructions, and the same program may run many times. */
static uint64_t likeness_of(const struct profile *profile, const struct dumped *thread)
{
    AUTO_VEC dumped_frame_vec frames = {0};
    dump_list_frames(profile, thread->stack, &frames);
    uint64_t key = TALLY_KEY(hash_text(thread->state), thread->awaited.thing, thread->awaited.tid,
                             thread->awaited.pid);
    VEC_FOR (frame, &frames)
        key = TALLY_KEY(key, frame->frame.function, frame->frame.line);
    return key;
}

static void write_group(const struct dump *dump, const uint32_t *next_alike, size_t first,
                        struct output *out)
{
    const struct dumped *threads = dump->threads.items;
    AUTO_BUF struct buf line = {0};
    size_t count = 1;
    for (size_t i = first; next_alike[i]; i = next_alike[i])
        count++;
    buf_add_byte(&out->buf, '\n');
    if (count == 1) {
        buf_add_text(&line, "Thread ");
        add_thread(&line, dump, &threads[first]);
    } else {
        buf_printf(&line, "%s threads", format_count(count).text);
    }
    buf_add_text(&line, ": ");
    add_state(&line, dump, &threads[first]);
    for (size_t i = first, listed = 0; count > 1 && listed < count; i = next_alike[i], listed++) {
        AUTO_BUF struct buf title = {0};
        add_thread(&title, dump, &threads[i]);
        if (!listed || line.size + title.size + 2 > LINE_WIDTH) {
            write_line(out, &line);
            buf_add_byte(&line, ' ');
        }
        buf_printf(&line, " %s%s", buf_text(&title), next_alike[i] ? "," : "");
    }
    write_line(out, &line);
    write_stack(dump->profile, &threads[first], out);
}

static void write_threads(const struct dump *dump, struct output *out)
{
    AUTO_FREE uint32_t *next_alike = NEW_ARRAY(uint32_t, dump->threads.count);
    CLEANUP(idmap_deinit) struct idmap last_alike = {0};
    AUTO_VEC u32_vec firsts = {0};
    for (uint32_t i = 0; i < dump->threads.count; i++) {
        const uint64_t key = likeness_of(dump->profile, &dump->threads.items[i]);
        if (idmap_get(&last_alike, key))
            next_alike[idmap_get(&last_alike, key) - 1] = i;
        else
            VEC_PUSH(&firsts, i);
        idmap_put(&last_alike, key, i + UINT64_C(1));
    }
    VEC_FOR (first, &firsts)
        write_group(dump, next_alike, *first, out);
}

static const char *command_of(const struct profile *profile, const struct profile_process *process)
{
    return profile_text(profile, process->command_line ? process->command_line : process->name);
}

/* What the reader must know to trust the stacks. */
static void list_caveats(const struct profile *profile, struct strtab *caveats)
{
    const uint64_t *figures = profile->quality.figures;
    const uint64_t guessed =
        figures[QUALITY_GUESSED] + figures[QUALITY_JOINED] + figures[QUALITY_SCRIPT_LATE];
    AUTO_FREE char *line = xasprintf("%s of the stacks %s partly guessed",
                                     format_count(guessed).text, guessed == 1 ? "is" : "are");
    if (guessed)
        strtab_intern(caveats, line);
    VEC_FOR (note, &profile->notes)
        strtab_intern(caveats, profile_text(profile, *note));
}

void dump_write_text(const struct dump *dump, struct output *out)
{
    const struct profile *profile = dump->profile;
    AUTO_BUF struct buf line = {0};
    VEC_FOR (thread, &dump->threads) {
        if (!begins_process(dump, thread))
            continue;
        buf_printf(&line, "Process %u: %s", thread->report.pid,
                   command_of(profile, process_of(profile, thread->report.pid)));
        write_line(out, &line);
    }
    CLEANUP(strtab_deinit) struct strtab caveats = {0};
    list_caveats(profile, &caveats);
    for (uint32_t i = 1; i < strtab_count(&caveats); i++) {
        buf_printf(&line, "Note: %s.", strtab_text(&caveats, i));
        write_line(out, &line);
    }
    VEC_FOR (first, &dump->deadlocks)
        write_deadlock(dump, *first, out);
    write_threads(dump, out);
    VEC_FOR (task, &dump->tasks) {
        const uint64_t count = task->awaited.task_count;
        buf_add_byte(&out->buf, '\n');
        buf_printf(&line, "%s task%s \"%s\" of process %u: ", format_count(count).text,
                   count == 1 ? "" : "s", profile_text(profile, task->name), task->report.pid);
        add_state(&line, dump, task);
        write_line(out, &line);
        write_stack(profile, task, out);
    }
}

static void add_json_text(struct json *json, const char *key, const char *text)
{
    if (*text)
        json_string(json, key, text);
    else
        json_null(json, key);
}

static void add_json_number(struct json *json, const char *key, uint32_t number)
{
    if (number)
        json_integer(json, key, number);
    else
        json_null(json, key);
}

static void add_json_frames(struct json *json, const struct profile *profile, uint32_t stack)
{
    AUTO_VEC dumped_frame_vec frames = {0};
    dump_list_frames(profile, stack, &frames);
    json_begin_array(json, "frames");
    for (size_t i = 0; i < frames.count; i += 1 + frames.items[i].variable_count) {
        const struct dumped_frame *frame = &frames.items[i];
        const struct profile_function *function = function_of(profile, frame);
        json_begin_object(json, NULL);
        json_string(json, "function", profile_text(profile, function->name));
        add_json_text(json, "file", profile_text(profile, function->file));
        add_json_number(json, "line", frame->frame.line);
        add_json_text(json, "module",
                      profile_text(profile, profile->modules.items[function->module].path));
        if (frame->variable_count) {
            json_begin_array(json, "locals");
            for (size_t n = 1; n <= frame->variable_count; n++) {
                json_begin_object(json, NULL);
                json_string(json, "name",
                            profile_text(profile, function_of(profile, frame + n)->name));
                json_string(json, "value",
                            profile_text(profile, function_of(profile, frame + n)->file));
                json_end_object(json);
            }
            json_end_array(json);
        }
        json_end_object(json);
    }
    json_end_array(json);
}

static void add_json_entry(struct json *json, const struct profile *profile,
                           const struct dumped *dumped)
{
    json_begin_object(json, NULL);
    json_integer(json, "pid", dumped->report.pid);
    json_integer(json, "tid", dumped->report.tid);
    json_string(json, "name", profile_text(profile, dumped->name));
    if (dumped->awaited.task_count)
        json_integer(json, "count", (int64_t)dumped->awaited.task_count);
    json_string(json, "state", dumped->state);
    add_json_text(json, "wait", profile_text(profile, dumped->awaited.thing));
    add_json_number(json, "waits_for_thread", dumped->awaited.tid);
    add_json_number(json, "waits_for_process", dumped->awaited.pid);
    add_json_text(json, "kernel_stack", profile_text(profile, dumped->awaited.kernel_stack));
    add_json_frames(json, profile, dumped->stack);
    json_end_object(json);
}

static void add_json_processes(struct json *json, const struct dump *dump)
{
    json_begin_array(json, "processes");
    VEC_FOR (thread, &dump->threads) {
        if (!begins_process(dump, thread))
            continue;
        const struct profile_process *process = process_of(dump->profile, thread->report.pid);
        json_begin_object(json, NULL);
        json_integer(json, "pid", thread->report.pid);
        add_json_number(json, "parent_pid", process->parent_pid);
        json_string(json, "command", command_of(dump->profile, process));
        json_end_object(json);
    }
    json_end_array(json);
}

static void add_json_deadlocks(struct json *json, const struct dump *dump)
{
    json_begin_array(json, "deadlocks");
    VEC_FOR (first, &dump->deadlocks) {
        json_begin_array(json, NULL);
        const struct dumped *thread = *first;
        do {
            json_begin_object(json, NULL);
            json_integer(json, "tid", thread->report.tid);
            json_string(json, "wait", profile_text(dump->profile, thread->awaited.thing));
            json_integer(json, "holder", thread->holder->report.tid);
            json_end_object(json);
            thread = thread->holder;
        } while (thread != *first);
        json_end_array(json);
    }
    json_end_array(json);
}

void dump_write_json(const struct dump *dump, struct output *out)
{
    struct json json = {.out = &out->buf, .indented = true};
    json_begin_object(&json, NULL);
    add_json_processes(&json, dump);
    add_json_deadlocks(&json, dump);
    json_begin_array(&json, "threads");
    VEC_FOR (thread, &dump->threads)
        add_json_entry(&json, dump->profile, thread);
    json_end_array(&json);
    json_begin_array(&json, "tasks");
    VEC_FOR (task, &dump->tasks)
        add_json_entry(&json, dump->profile, task);
    json_end_array(&json);
    CLEANUP(strtab_deinit) struct strtab caveats = {0};
    list_caveats(dump->profile, &caveats);
    json_begin_array(&json, "notes");
    for (uint32_t i = 1; i < strtab_count(&caveats); i++)
        json_string(&json, NULL, strtab_text(&caveats, i));
    json_end_array(&json);
    json_end_object(&json);
}
