#include "cli/options/reading.h"

#include <errno.h>
#include <signal.h>
#include <unistd.h>

#include "cli/options/values.h"
#include "cli/output/destination.h"
#include "cli/output/progress.h"
#include "format/base/file.h"
#include "format/base/text.h"
#include "format/event/wait_keys.h"
#include "format/profile/events.h"
#include "report/load/window_folder.h"
#include "report/query/merge.h"
#include "report/query/owners/labels.h"
#include "report/query/pattern.h"
#include "report/text/empty_selection.h"
#include "report/text/value_text.h"

enum {
    OPTION_INPUT,
    OPTION_QUIET,
    OPTION_PID,
    OPTION_THREAD,
    OPTION_TIME,
    OPTION_LABEL,
    OPTION_FOCUS,
    OPTION_IGNORE,
    OPTION_HIDE,
    OPTION_MINE,
    OPTION_OWN,
    OPTION_GROUP_BY,
    OPTION_BLAME,
    OPTION_CRITICAL_PATH,
    OPTION_IDLE,
    OPTION_LINES,
    OPTION_NO_INLINE,
    OPTION_FRAMES,
    OPTION_VALUE,
    OPTION_DEBUG_DIR,
    OPTION_SYSROOT,
    OPTION_SOURCE_DIR,
    OPTION_OUTPUT,
};

const struct option_group file_options = {
    "Files", (const struct option_spec[]){
                 {OPTION_INPUT, 'i', "input", "FILE",
                  "read FILE; - is standard input (default: sprof.data)"},
                 {OPTION_OUTPUT, 'o', "output", "FILE", "write FILE; - is standard output"},
                 {OPTION_QUIET, 'q', "quiet", NULL, "say nothing on standard error but failures"},
                 {0},
             }};

const struct option_group search_options = {
    "Where to look",
    (const struct option_spec[]){
        {OPTION_DEBUG_DIR, 0, "debug-dir", "DIR", "look for debug files and binaries in DIR too"},
        {OPTION_SYSROOT, 0, "sysroot", "DIR", "look for the recorded paths under DIR first"},
        {OPTION_SOURCE_DIR, 0, "source-dir", "DIR", "look for source files under DIR first"},
        {0},
    }};

const struct option_group extent_options = {
    "Part of a recording",
    (const struct option_spec[]){
        {OPTION_PID, 0, "pid", "PID[,PID...]", "keep these processes"},
        {OPTION_TIME, 0, "time", "FROM,TO",
         "keep this stretch, as in 1s,2.5s or 03:00,03:05; or the window of 03:02:35"},
        {0},
    }};

/* The agent has another use for this name. */
const struct option_group label_option = {
    "Labels", (const struct option_spec[]){
                  {OPTION_LABEL, 0, "label", "KEY=VALUE",
                   "keep the samples with this label; KEY= those without"},
                  {0},
              }};

const struct option_group selection_options = {
    "Selection",
    (const struct option_spec[]){
        {OPTION_VALUE, 0, "value", "NAME",
         "cpu, wall, wait, allocated, allocations, live or peak; a sample type or event"},
        {OPTION_THREAD, 0, "thread", "ID|PATTERN", "keep these threads, by ID or name"},
        {OPTION_FOCUS, 0, "focus", "REGEX", "keep the stacks that have a matching frame"},
        {OPTION_IGNORE, 0, "ignore", "REGEX", "drop the stacks that have a matching frame"},
        {OPTION_HIDE, 0, "hide", "REGEX", "leave matching frames out of their stacks"},
        {OPTION_MINE, 0, "mine", NULL, "charge all to the innermost function of your own code"},
        {OPTION_OWN, 0, "own", "DIR|REGEX",
         "which code is yours (default: what no installer has put there)"},
        {OPTION_GROUP_BY, 0, "group-by", GROUPING_CHOICES "|" LABEL_CHOICE,
         "begin each stack with its group"},
        {OPTION_BLAME, 0, "blame", NULL, "continue each wait into the thread that it waited for"},
        {OPTION_CRITICAL_PATH, 0, "critical-path", NULL,
         "keep the time that made the run as long as it was"},
        {OPTION_IDLE, 0, "idle", NULL, "show the threads that only wait for work too"},
        {OPTION_LINES, 0, "lines", NULL, "tell frames apart by source line"},
        {OPTION_NO_INLINE, 0, "no-inline", NULL, "leave inlined calls out"},
        {OPTION_FRAMES, 0, "frames", "all|script|native",
         "of programs with script frames (default: all but the interpreter's plumbing)"},
        {0},
    }};

void reading_deinit(struct reading *reading)
{
    VEC_FREE(&reading->paths);
    VEC_FREE(&reading->own_code);
    VEC_FREE(&reading->listing.source_dirs);
    VEC_FREE(&reading->search.debug_dirs);
    selection_deinit(&reading->selection);
    answer_lines_deinit(&reading->answers);
}

static struct error *take_pattern(const char **pattern, const char *text)
{
    if (*pattern)
        return error_new("it is given twice; join the patterns, as in '%s|%s'", *pattern, text);
    CLEANUP(pattern_deinit) struct pattern compiled;
    *pattern = text;
    return pattern_init(&compiled, text);
}

static struct error *take_thread(struct selection *selection, const char *text)
{
    if (text[0] && !text[strspn(text, "0123456789,")])
        return parse_ids(text, &selection->tids);
    VEC_PUSH(&selection->thread_names, text);
    return NULL;
}

struct error *parse_choice_or_label(const char *text, const char *choices, unsigned *index,
                                    const char **key)
{
    *index = 0;
    *key = text_starts_with(text, "label:") ? text + strlen("label:") : NULL;
    if (*key ? !**key : strcmp(text, "label") == 0)
        return error_new("a label needs its key, as in label:fd");
    AUTO_FREE char *all = xasprintf("%s|" LABEL_CHOICE, choices);
    return *key ? NULL : parse_choice(text, all, index);
}

struct error *reading_take(struct reading *reading, const struct option *option)
{
    struct selection *selection = &reading->selection;
    unsigned choice;
    switch (option->group ? option->id : OPTION_INPUT) {
    case OPTION_INPUT:
        VEC_PUSH(&reading->paths, option->value);
        break;
    case OPTION_DEBUG_DIR:
        VEC_PUSH(&reading->search.debug_dirs, option->value);
        return check_directory(option->value);
    case OPTION_SYSROOT:
        reading->search.sysroot = option->value;
        return check_directory(option->value);
    case OPTION_OUTPUT:
        reading->output = option->value;
        break;
    case OPTION_SOURCE_DIR:
        VEC_PUSH(&reading->listing.source_dirs, option->value);
        return check_directory(option->value);
    case OPTION_QUIET:
        reading->quiet = true;
        break;
    case OPTION_PID:
        return parse_ids(option->value, &selection->pids);
    case OPTION_THREAD:
        return take_thread(selection, option->value);
    case OPTION_TIME:
        return parse_time_range(option->value, &reading->time);
    case OPTION_LABEL:
        VEC_PUSH(&selection->labels, option->value);
        return label_choice_check(option->value);
    case OPTION_FOCUS:
        return take_pattern(&selection->focus, option->value);
    case OPTION_IGNORE:
        return take_pattern(&selection->ignore, option->value);
    case OPTION_HIDE:
        return take_pattern(&selection->hide, option->value);
    case OPTION_MINE:
        selection->is_mine = true;
        break;
    case OPTION_OWN:
        VEC_PUSH(&reading->own_code, option->value);
        return access(option->value, F_OK) ? take_pattern(&(const char *){NULL}, option->value)
                                           : NULL;
    case OPTION_GROUP_BY:
        TRY(parse_choice_or_label(option->value, GROUPING_CHOICES, &choice, &selection->label));
        selection->grouping = selection->label ? GROUP_BY_LABEL : GROUP_BY_PROCESS + choice;
        break;
    case OPTION_FRAMES:
        TRY(parse_choice(option->value, "all|script|native", &choice));
        reading->frames = FRAMES_ALL + choice;
        break;
    case OPTION_VALUE:
        reading->value = option->value;
        break;
    case OPTION_BLAME:
        selection->blames = true;
        break;
    case OPTION_CRITICAL_PATH:
        selection->keeps_critical_path = true;
        break;
    case OPTION_IDLE:
        selection->keeps_idle = true;
        break;
    case OPTION_LINES:
        reading->lines = true;
        break;
    case OPTION_NO_INLINE:
        selection->no_inline = true;
        break;
    }
    return NULL;
}

struct error *choose_value(struct profile *profile, const char *name)
{
    if (!name || profile_find_event(profile, name, &profile->default_value))
        return NULL;
    /* Of a perf.data's events, the one that fits best was put first. */
    if (profile->origin.flags & RECORDED_ELSEWHERE &&
        event_has_name(profile_text(profile, profile->origin.event_name), name))
        return NULL;
    if (strcmp(name, "wall") == 0 || strcmp(name, "wait") == 0)
        return error_new("the profile has no %s time: record with --wall", name);
    if (strcmp(name, "allocated") == 0 || strcmp(name, "allocations") == 0 ||
        strcmp(name, "live") == 0 || strcmp(name, "peak") == 0)
        return error_new("the profile has no value '%s': record a command with --heap", name);
    AUTO_BUF struct buf known = {0};
    for (size_t i = 0; i < profile->value_count; i++)
        buf_printf(&known, i ? ", %s" : "%s", profile_text(profile, profile->value_types[i].name));
    return error_new("the profile has no value '%s'; it has %s", name, buf_text(&known));
}

/* The handler must reach it. */
static struct load_progress own_progress;

static void skip_downloads_or_end(int number)
{
    if (skip_downloads(&own_progress.downloads))
        return;
    signal(number, SIG_DFL);
    raise(number);
}

static struct error *load_with_progress_line(const struct reading *reading, const text_vec *files,
                                             const struct load_options *options,
                                             struct profile *profile)
{
    const sighandler_t before = signal(SIGINT, skip_downloads_or_end);
    if (before == SIG_IGN)
        signal(SIGINT, before);
    struct progress_line *line = reading->quiet ? NULL : progress_line_start(options->progress);
    struct error *error = profile_load(profile, files, options);
    progress_line_stop(line);
    signal(SIGINT, before);
    return error;
}

/* A folder stands for the windows that the stretch needs, whose indexes go in `windows`. */
static struct error *list_files(struct reading *reading, struct strtab *names, text_vec *files,
                                u32_vec *windows)
{
    VEC_FOR (path, &reading->paths) {
        struct stat status;
        if (stat(*path, &status) || !S_ISDIR(status.st_mode)) {
            VEC_PUSH(files, *path);
            continue;
        }
        const size_t first = files->count;
        TRY(window_folder_choose(*path, &reading->time, names, files));
        for (size_t i = first; i < files->count; i++)
            VEC_PUSH(windows, (uint32_t)i);
    }
    if (reading->time.is_moment && windows->count == files->count)
        reading->time = (struct time_range){0};
    return NULL;
}

static struct error *load_all(struct reading *reading, struct needs needs, struct profile *profile)
{
    if (!reading->paths.count) {
        if (access(DEFAULT_RECORDING, F_OK) && errno == ENOENT)
            return error_new("there is no " DEFAULT_RECORDING
                             " here: make one with 'sprof record -- COMMAND', or name a file");
        VEC_PUSH(&reading->paths, DEFAULT_RECORDING);
    }
    CLEANUP(strtab_deinit) struct strtab names = {0};
    AUTO_VEC text_vec files = {0};
    AUTO_VEC u32_vec windows = {0};
    TRY(list_files(reading, &names, &files, &windows));
    raise_descriptor_limit(); /* every module that has samples stays open */
    struct load_progress *progress = reading->progress ? reading->progress : &own_progress;
    reading->search.downloads = &progress->downloads;
    reading->listing.search = &reading->search;
    const struct load_options options = {
        .resolver = {.with_lines = needs.lines, .search = reading->search},
        .progress = progress,
        .value = reading->value,
        .dispensable = windows};
    TRY(reading->progress ? profile_load(profile, &files, &options)
                          : load_with_progress_line(reading, &files, &options, profile));
    profile->own_code = &reading->own_code;
    TRY(destination_check(reading->output, profile, &reading->listing));
    if (needs.label)
        TRY(label_check(profile, needs.label));
    VEC_FOR (choice, &reading->selection.labels)
        TRY(label_choice_find(profile, *choice));
    profile_choose_frames(profile, reading->frames);
    reading->effects |= needs.shows | effects_on_profile(&reading->selection, profile);
    return choose_value(profile, reading->value);
}

static void note_selection(struct profile *selected, const struct profile *whole)
{
    const int64_t part = profile_total(selected, selected->default_value),
                  all = profile_total(whole, whole->default_value);
    if (part == all)
        return;
    AUTO_FREE char *note =
        xasprintf("the selection keeps %s of the profile, %s of %s", format_percent(part, all).text,
                  format_value(whole, whole->default_value, part).text,
                  format_value(whole, whole->default_value, all).text);
    profile_add_note(selected, note);
}

static void note_late_labels(struct profile *selected, const struct profile *whole)
{
    const int64_t late = late_labels_total(whole, whole->default_value);
    AUTO_FREE char *note =
        xasprintf("%s of the profile is left out, as its labels were not read in time",
                  format_percent(late, profile_total(whole, whole->default_value)).text);
    if (late)
        profile_add_note(selected, note);
}

void note_missing_groups(struct profile *shown, const struct profile *whole, enum grouping grouping)
{
    const char *caveat = grouping_caveat(whole, grouping);
    if (caveat)
        profile_add_note(shown, caveat);
}

static struct error *select_time(struct reading *reading, const struct profile *whole)
{
    struct time_range time = reading->time;
    const uint64_t start = time_range_is_absolute(&time) ? whole->origin.unix_time : 0;
    if (time_range_is_absolute(&time) && !start)
        return error_new(
            "the profile does not say when it began; count from its start, as in --time 1s,2.5s");
    time_range_resolve(&time, start, start + whole->quality.figures[QUALITY_WALL_TIME]);
    reading->selection.from = excess(time.from.value, start);
    reading->selection.to = MAX(excess(time.to.value, start), UINT64_C(1));
    return NULL;
}

static bool names_time_range(const struct reading *reading)
{
    return reading->time.from.kind || reading->time.to.kind;
}

bool reading_drops_samples(const struct reading *reading)
{
    return names_time_range(reading) || selection_drops_samples(&reading->selection);
}

/* A wait's holder is seldom among what is selected, so the lines are made from the whole. */
static void make_answer_lines(struct reading *reading, const struct profile *whole,
                              const struct profile *shown)
{
    answer_lines_deinit(&reading->answers);
    if (reading->selection.keeps_critical_path)
        answer_lines_init(&reading->answers, shown, shown->default_value,
                          &(struct selection){.keeps_idle = true});
    else
        answer_lines_init(&reading->answers, whole, whole->default_value, &reading->selection);
}

struct error *reading_load(struct reading *reading, struct needs needs, struct profile *profile)
{
    const struct selection *selection = &reading->selection;
    /* Patterns are matched against source files too. */
    needs.lines |= reading->lines || selection->focus || selection->ignore || selection->hide ||
                   selection->is_mine || reading->own_code.count;
    if (needs.all_frames && reading->frames == FRAMES_MIXED)
        reading->frames = FRAMES_ALL;
    profile_init(profile, needs.times);
    profile->merges_threads = needs.no_threads;
    needs.label = needs.label ? needs.label : selection->label;
    /* Only a wait's last part names its waker, and tells the others if they are kept apart. */
    profile->times_waits =
        needs.answer_lines || (needs.label && strcmp(needs.label, WAKER_KEY) == 0);
    const bool has_time = names_time_range(reading);
    if (selection_takes_all(selection) && !has_time) {
        TRY(load_all(reading, needs, profile));
        if (needs.answer_lines)
            make_answer_lines(reading, profile, profile);
        return NULL;
    }
    AUTO_PROFILE struct profile whole;
    const bool traces = selection->blames || selection->keeps_critical_path;
    profile_init(&whole, needs.times || has_time || traces || selection->grouping == GROUP_BY_CPU);
    whole.times_waits = profile->times_waits;
    whole.merges_threads = needs.no_threads && !traces && !has_time && !selection->pids.count &&
                           !selection->tids.count && !selection->thread_names.count &&
                           !selection->grouping && !selection->labels.count;
    TRY(load_all(reading, needs, &whole));
    if (names_time_range(reading))
        TRY(select_time(reading, &whole));
    profile->merges_threads &= whole.quality.figures[QUALITY_RUNS] <= 1;
    TRY(profile_merge(profile, &whole, selection));
    if (needs.answer_lines)
        make_answer_lines(reading, &whole, profile);
    note_selection(profile, &whole);
    if (!profile->samples.count && whole.samples.count)
        note_what_there_is(profile, &whole, selection);
    if (selection->labels.count)
        note_late_labels(profile, &whole);
    note_missing_groups(profile, &whole, selection->grouping);
    return NULL;
}
