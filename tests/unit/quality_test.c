/* The quality header of made-up profiles: one test for each cause. */
#include "format/base/clock.h"
#include "format/profile/advice.h"
#include "format/profile/processes.h"
#include "report/query/merge.h"
#include "report/text/quality/comparability.h"
#include "report/text/quality_text.h"
#include "tests/unit/unit.h"

#define AS_ROOT (RECORDED_KERNEL | RECORDED_BY_ROOT)
#define AS_USER (RECORDED_KERNEL_DENIED | RECORDED_BY_USER)
#define PACKAGED ADVICE_STRIPPED "; " ADVICE_SERVERS ADVICE_PACKAGE " for it"

/* Samples of a millisecond each, in one function. */
struct work {
    uint64_t count;
    const char *function; /* NULL if it has no name */
    const char *module, *advice, *process;
    enum quality_figure cut; /* 0 if the stack is whole */
    bool waits, under_jit;
    uint64_t time;
    uint32_t tid;
};

static void begin(struct profile *profile, uint32_t flags, bool has_waits)
{
    profile_init(profile, true);
    profile_add_value_type(profile, "samples", "count", VALUE_PERIODS);
    profile->default_value = profile_add_value_type(profile, "cpu", "nanoseconds", VALUE_CPU);
    if (has_waits) {
        profile_add_value_type(profile, "wait", "nanoseconds", VALUE_WAIT);
        profile->default_value = profile_add_value_type(profile, "wall", "nanoseconds", VALUE_WALL);
    }
    profile->period = MILLISECOND;
    profile->origin = (struct profile_origin){.flags = flags,
                                              .frequency = 1000,
                                              .sampler = profile_string(profile, "perf"),
                                              .event_name = profile_string(profile, "cpu-clock")};
    profile->quality.figures[QUALITY_WALL_TIME] = SECOND;
}

static uint32_t call(struct profile *profile, uint32_t stack, const char *path, const char *name)
{
    const struct profile_function function = {.name = profile_string(profile, name ? name : path),
                                              .module = profile_module(profile, path, NULL),
                                              .kind = strcmp(path, KERNEL_MODULE) == 0
                                                          ? FUNCTION_KERNEL
                                                      : name ? FUNCTION_NATIVE
                                                             : FUNCTION_UNNAMED};
    const struct profile_frame frame = {.function = profile_function(profile, &function)};
    return profile_stack(profile, stack, profile_location(profile, function.module, 1, &frame, 1));
}

static void add(struct profile *profile, struct work work)
{
    const char *path = work.module ? work.module : "/run";
    uint32_t stack = work.cut ? profile_stack(profile, 0, profile_gap(profile, ROLE_NONE)) : 0;
    stack = work.under_jit ? call(profile, stack, JIT_MODULE, NULL) : stack;
    stack = call(profile, stack, path, work.function);
    if (work.waits)
        stack = profile_stack(profile, stack, profile_marker(profile, BLOCKED_FRAME));
    const uint32_t process = profile_process(
        profile, (struct profile_process){.pid = 1, .name = profile_string(profile, work.process)});
    const int64_t time = (int64_t)(work.count * MILLISECOND);
    profile_add_sample(
        profile,
        (struct profile_sample){work.time, profile_thread(profile, process, work.tid, 0), stack},
        (const int64_t[]){(int64_t)work.count, work.waits ? 0 : time, work.waits ? time : 0, time});

    const uint32_t id = profile_module(profile, path, NULL);
    profile->modules.items[id].advice = profile_string(profile, work.advice);
    profile->modules.items[id].truncated_samples += work.cut ? work.count : 0;
    uint64_t *figures = profile->quality.figures;
    figures[work.cut] += work.cut ? work.count : 0;
    figures[QUALITY_PERIODS] += work.count;
    figures[QUALITY_SAMPLES] += work.waits ? 1 : work.count;
    figures[QUALITY_WAIT_PERIODS] += work.waits ? work.count : 0;
    figures[QUALITY_CPU_TIME] += work.waits ? 0 : (uint64_t)time;
    figures[QUALITY_SAMPLED_CPU_TIME] += work.waits ? 0 : (uint64_t)time;
}

static void begin_with(struct profile *profile, uint32_t flags, struct work work)
{
    begin(profile, flags, false);
    add(profile, work);
}

static char *joined_lines(const struct quality_shares *shares)
{
    AUTO_QUALITY_TEXT struct quality_text text;
    AUTO_VEC text_vec lines = {0};
    quality_text_describe(&text, shares);
    quality_text_lines(&text, &lines);
    struct buf all = {0};
    VEC_FOR (line, &lines)
        buf_printf(&all, "%s\n", *line);
    return buf_take_text(&all);
}

/* It is the same whether the selection is made on loading, or by a view. */
static void check_part(const struct profile *profile, struct selection selection, const char *said,
                       const char *unsaid)
{
    AUTO_PROFILE struct profile part;
    profile_init(&part, false);
    assert_succeeds(profile_merge(&part, profile, &selection));
    CLEANUP(selector_deinit) struct selector selector;
    assert_succeeds(selector_init(&selector, profile, &selection));
    const struct shown ways[] = {all_of(&part),
                                 {profile, profile->default_value, &selection, &selector}};
    for (size_t i = 0; i < ARRAY_SIZE(ways); i++) {
        AUTO_QUALITY_SHARES struct quality_shares shares;
        quality_shares_init(&shares, ways[i]);
        AUTO_FREE char *header = joined_lines(&shares);
        if (!strstr(header, said) || (unsaid && strstr(header, unsaid)))
            fail_msg("wanted '%s' and not '%s' in:\n%s", said, unsaid ? unsaid : "", header);
    }
}

static void check(const struct profile *profile, const char *said, const char *unsaid)
{
    check_part(profile, (struct selection){0}, said, unsaid);
}

static void set_queueing(struct profile *profile, uint64_t queued_ms, uint64_t watched_ms)
{
    profile->quality.figures[QUALITY_QUEUED_TIME] = queued_ms * MILLISECOND;
    profile->quality.figures[QUALITY_QUEUED_CPU_TIME] = watched_ms * MILLISECOND;
}

TEST(time_off_the_cpu_is_blocked_or_queued_or_not_known)
{
    AUTO_PROFILE struct profile profile;
    begin_with(&profile, AS_ROOT, (struct work){.count = 200, "f"});
    check(&profile, "80.0% of the time, and it is not known whether", NULL);
    set_queueing(&profile, 10, 200);
    check(&profile, "80.0% of the time: record with --wall", "waiting for a CPU");
    set_queueing(&profile, 390, 100);
    check(&profile, "mostly waiting for a CPU", "--wall");
    set_queueing(&profile, 150, 100);
    check(&profile, "waiting for a CPU for about 30.0%: record with --wall", NULL);
    set_queueing(&profile, 0, 1);
    check(&profile, "not known", NULL);
}

TEST(a_stretch_has_its_own_times_and_advice)
{
    AUTO_PROFILE struct profile profile;
    begin_with(&profile, AS_ROOT, (struct work){.count = 190, "f", .time = 900 * MILLISECOND});
    add(&profile, (struct work){.count = 8, "g", .time = MILLISECOND, .tid = 2});
    check_part(&profile, (struct selection){.from = 800 * MILLISECOND},
               "190 ms of CPU time in 200 ms of wall time; 190 samples", "--wall");
    check_part(&profile, (struct selection){.to = 800 * MILLISECOND}, "at least 99.0%", NULL);
    check_part(&profile, (struct selection){.to = 950 * MILLISECOND, .focus = "^g"}, "8 samples",
               "off the CPU");
    check_part(&profile, (struct selection){.focus = "^f"}, "190 ms of CPU time in 1.00 s",
               "off the CPU");
}

TEST(shares_follow_the_value)
{
    AUTO_PROFILE struct profile profile;
    begin(&profile, AS_ROOT, true);
    add(&profile, (struct work){.count = 100, NULL, .advice = ADVICE_STRIPPED});
    add(&profile, (struct work){.count = 99900, "poll", "/libc", .waits = true});
    profile.quality.figures[QUALITY_GUESSED] = 50;
    check(&profile, "0.1% unnamed", "stripped");
    assert_true(profile_find_value(&profile, "cpu", &profile.default_value));
    check(&profile, "100.0% unnamed in run: it is stripped", "whole");
    check(&profile, "50.0% guessed", "alloca");
    assert_true(profile_find_value(&profile, "wait", &profile.default_value));
    check(&profile, " 0% guessed, 0% unnamed", NULL);
    profile.quality.figures[QUALITY_WAIT_PERIODS] = 0; /* as in an older packed file */
    check(&profile, "not just for what is shown: guessed.", NULL);
}

TEST(shares_follow_the_selection_or_are_marked)
{
    AUTO_PROFILE struct profile profile;
    begin_with(&profile, AS_ROOT, (struct work){.count = 996, "f", "/good", .tid = 1});
    add(&profile,
        (struct work){
            .count = 4, NULL, .advice = ADVICE_STRIPPED, .cut = QUALITY_TRUNCATED_BOUND, .tid = 2});
    profile.quality.figures[QUALITY_GUESSED] = 100;
    uint32_t tid = 2;
    const struct selection thread = {.tids = {&tid, 1, 1}};
    check(&profile, "0.4% truncated, 10.0% guessed, 0.4% unnamed", "stripped");
    check_part(&profile, thread, "100.0% truncated: the stack is deeper", NULL);
    check_part(&profile, thread, "100.0% unnamed in run: it is stripped", NULL);
    check_part(&profile, thread, "10.0% of the whole recording guessed", NULL);
    add(&profile,
        (struct work){
            .count = 1000, "h", "/gone", "it is missing", .cut = QUALITY_TRUNCATED_NO_BINARY});
    check(&profile, "gone: it is missing", NULL);
    check_part(&profile, thread, "50.0% of the whole recording truncated", "gone");
    check_part(&profile, (struct selection){.focus = "^f"}, " 0% truncated", "truncated:");
}

TEST(only_an_ordinary_user_is_sent_to_root)
{
    static const enum quality_figure causes[] = {QUALITY_TRUNCATED_MOVED, QUALITY_TRUNCATED_DENIED};
    for (size_t i = 0; i < ARRAY_SIZE(causes); i++) {
        AUTO_PROFILE struct profile profile;
        begin_with(&profile, AS_USER,
                   (struct work){.count = 500, NULL, KERNEL_MODULE, .cut = causes[i]});
        uint64_t *figures = profile.quality.figures;
        figures[QUALITY_SCRIPT_LATE] = figures[QUALITY_LOST_SAMPLES] = 100;
        figures[QUALITY_CPU_TIME] = SECOND;
        check(&profile, "Record as root", NULL);
        check(&profile, "to sample the kernel, record with sudo", NULL);
        check(&profile, "hides its symbols; record with sudo", NULL);
        check(&profile, "ulimit", "launch");
        profile.origin.flags = RECORDED_KERNEL_DENIED | RECORDED_BY_ROOT;
        check(&profile, "capabilities", "sudo");
        check(&profile, "Record with --sampler ptrace", "as root");
        check(&profile, "lower -F.", "ulimit");
        profile.origin.flags = RECORDED_KERNEL;
        check(&profile, "kptr_restrict", "root");
    }
}

TEST(missing_unwind_data_gets_the_advice_of_its_language)
{
    static const struct {
        struct work work;
        const char *said, *unsaid;
    } cases[] = {
        {{.count = 1000, "f", "/libc.so"}, "in libc.so has no unwind data; if it is C", "java"},
        {{.count = 1000, "runtime.memmove", "/server"}, "in server has no unwind data.", "-f"},
        {{.count = 1000, NULL, JIT_MODULE, .process = "java"}, "-XX:+PreserveFramePointer", "C++"},
        {{.count = 1000, NULL, JIT_MODULE, .process = "java"}, "jcmd", "node"},
        {{.count = 1000, NULL, JIT_MODULE, .process = "node"}, "--perf-basic-prof", "java"},
        {{.count = 1000, NULL, JIT_MODULE, .process = "luajit"}, "perf map or jitdump", "java"},
    };
    for (size_t i = 0; i < ARRAY_SIZE(cases); i++) {
        struct work work = cases[i].work;
        work.cut = QUALITY_TRUNCATED_NO_RULE;
        AUTO_PROFILE struct profile profile;
        begin_with(&profile, AS_ROOT, work);
        check(&profile, cases[i].said, cases[i].unsaid);
    }
}

TEST(every_cause_of_truncation_is_explained)
{
    for (int cause = FIRST_TRUNCATION; cause <= LAST_TRUNCATION; cause++) {
        AUTO_PROFILE struct profile profile;
        begin_with(&profile, AS_ROOT, (struct work){.count = 750, "f"});
        add(&profile, (struct work){.count = 250, "g", .cut = cause});
        check(&profile, "\n25.0% truncated: ", "sudo");
    }
}

TEST(a_nameless_jit_counts_with_what_it_calls)
{
    AUTO_PROFILE struct profile profile;
    begin_with(&profile, AS_ROOT, (struct work){.count = 70, NULL, JIT_MODULE});
    add(&profile, (struct work){.count = 680, "memcpy", "/libnode.so.108", .under_jit = true});
    add(&profile, (struct work){.count = 250, "f"});
    check(&profile, "7.0% unnamed in [jit], and 75.0% with what it calls", "jcmd");
    check(&profile, "start node", NULL);
}

TEST(a_higher_rate_is_advised_only_for_short_threads)
{
    AUTO_PROFILE struct profile profile;
    begin_with(&profile, AS_ROOT, (struct work){.count = 800, "f"});
    profile.quality.figures[QUALITY_CPU_TIME] += 200 * MILLISECOND;
    check(&profile, "20.0% of CPU time was not sampled: the cause is not known", "-F");
    for (uint32_t tid = 1; tid < 300; tid++)
        add(&profile, (struct work){.count = 1, "f", .tid = tid});
    check(&profile, "raise -F", NULL);
    profile.origin.flags = RECORDED_SYSCALLS;
    check(&profile, "sprof itself waits for a CPU", "-F");
    profile.origin.flags = 0;
    check(&profile, "--no-kernel", "-F");
}

TEST(stripped_packages_share_a_line)
{
    AUTO_PROFILE struct profile profile;
    begin_with(&profile, AS_ROOT, (struct work){.count = 400, NULL, "/usr/a", PACKAGED});
    check(&profile, "in a: it is stripped", NULL);
    add(&profile, (struct work){.count = 300, NULL, "/usr/b", PACKAGED});
    check(&profile, "in a and b: they are stripped", NULL);
    add(&profile, (struct work){.count = 150, NULL, "/usr/c", PACKAGED});
    add(&profile, (struct work){.count = 100, NULL, "/usr/d", PACKAGED});
    add(&profile, (struct work){.count = 50, NULL, "/own", ADVICE_STRIPPED "; build it"});
    check(&profile, "95.0% unnamed in a, b, c and 1 more: they are stripped; set DEBUG", "for it");
    check(&profile, "5.0% unnamed in own: it is stripped; build it", NULL);
}

TEST(losses_and_damage_are_named)
{
    static const struct {
        enum quality_figure figure;
        const char *said;
    } cases[] = {
        {QUALITY_LOST_SAMPLES, "100 samples were lost"},
        {QUALITY_LOST_RECORDS, "100 records"},
        {QUALITY_THROTTLES, "throttled"},
        {QUALITY_CUT_BYTES, "cut short: its last"},
        {QUALITY_UNFINISHED, "cut short: the recorder"},
        {QUALITY_DAMAGED_BYTES, "damaged"},
        {QUALITY_JOINED, "10.0% guessed: a deep"},
        {QUALITY_GUESSED, "10.0% guessed: they"},
    };
    for (size_t i = 0; i < ARRAY_SIZE(cases); i++) {
        AUTO_PROFILE struct profile profile;
        begin_with(&profile, AS_ROOT, (struct work){.count = 1000, "f"});
        check(&profile, "0% not sampled\n", cases[i].said);
        profile.quality.figures[cases[i].figure] = 100;
        check(&profile, cases[i].said, NULL);
    }
}

enum verdict {
    BY_SAMPLES,
    BY_CPU_TIME,
    REFUSED,
};

static void check_pair(const struct profile *before, const struct profile *after,
                       enum verdict verdict, const char *caveat)
{
    struct quality_shares sides[2];
    quality_shares_init(&sides[0], all_of(before));
    quality_shares_init(&sides[1], all_of(after));
    CLEANUP(comparability_deinit) struct comparability found;
    comparability_init(&found, sides);
    quality_shares_deinit(&sides[0]);
    quality_shares_deinit(&sides[1]);
    assert_int_equal(found.obstacle           ? REFUSED
                     : found.has_even_samples ? BY_SAMPLES
                                              : BY_CPU_TIME,
                     verdict);
    assert_true(verdict != BY_CPU_TIME || found.needs_cpu_time);
    assert_int_equal(found.caveats.count, caveat != NULL);
    VEC_FOR (each, &found.caveats)
        assert_true(caveat && strstr(*each, caveat));
}

TEST(pairs_that_differ_in_how_they_were_recorded)
{
    AUTO_PROFILE struct profile before;
    AUTO_PROFILE struct profile after;
    begin_with(&before, AS_ROOT, (struct work){.count = 1000, "f"});
    begin_with(&after, RECORDED_SYSCALLS, (struct work){.count = 1000, "f"});
    check_pair(&before, &after, BY_SAMPLES, NULL);
    after.origin.flags = AS_USER;
    check_pair(&before, &after, BY_CPU_TIME, "same privileges");
    after.origin.flags = 0;
    check_pair(&before, &after, BY_CPU_TIME, "--no-kernel");
    after.quality.figures[QUALITY_PERIODS]++; /* a selection dropped one */
    check_pair(&before, &after, REFUSED, "Only the first profile sampled the kernel");
    after.quality = before.quality;
    after.origin.flags = before.origin.flags = AS_ROOT | RECORDED_ATTACHED;
    after.quality.figures[QUALITY_WALL_TIME] *= 2;
    check_pair(&before, &after, BY_SAMPLES, "attached for 1.00 s and 2.00 s");
    after.quality = before.quality;
    after.quality.figures[QUALITY_UNFINISHED] = 1;
    check_pair(&before, &after, REFUSED, "the second file is missing");
    after.quality = before.quality;
    after.quality.figures[QUALITY_LOST_SAMPLES] = 500;
    check_pair(&before, &after, BY_SAMPLES, "the second profile was lost");
    after.quality = before.quality;
    after.origin.frequency = 99;
    check_pair(&before, &after, BY_SAMPLES, NULL);
    before.default_value = after.default_value = profile_count_value(&before);
    check_pair(&before, &after, REFUSED, "different rates");
}
