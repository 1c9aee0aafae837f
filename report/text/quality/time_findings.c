/* Time that no sample stands for, or that may lie with the wrong one. */
#include "format/base/clock.h"
#include "format/profile/advice.h"
#include "report/query/waits/tasks.h"
#include "report/text/quality/findings.h"

#define NOTABLE_UNSAMPLED_SHARE 0.05
#define NOTABLE_QUEUED_SHARE 0.1
#define NEGLIGIBLE_CPU_SHARE 0.01
#define LEAST_WATCHED_SHARE 0.05
#define NOTABLE_IDLE_LOOP_SHARE 0.4
#define NOTABLE_DOUBT 0.03
#define LEAST_DOUBTFUL_PERIODS 20 /* fewer are within the noise of sampling */

/* The threads that were watched stand for all. False if they did too little of the work. */
static bool estimate_queued_time(const uint64_t *figures, double *time)
{
    const uint64_t watched = figures[QUALITY_QUEUED_CPU_TIME], used = figures[QUALITY_CPU_TIME];
    if (!watched)
        return false;
    *time = (double)figures[QUALITY_QUEUED_TIME];
    if (fraction(watched, used) < LEAST_WATCHED_SHARE)
        return fraction(used, figures[QUALITY_WALL_TIME]) < NEGLIGIBLE_CPU_SHARE;
    *time *= (double)used / (double)watched;
    return true;
}

static void explain_idle_time(struct quality_text *text, const struct quality_shares *shares)
{
    const uint64_t *figures = shares->profile->quality.figures;
    const uint64_t online = figures[QUALITY_ONLINE_TIME];
    const uint64_t idle = MIN(figures[QUALITY_IDLE_TIME], online);
    if (online)
        add_finding(text, "The CPUs were idle for %s of the %s (%s), which is left out.",
                    percent(fraction(idle, online)).text,
                    shares->is_part ? "whole recording" : "time", format_duration(idle).text);
}

void explain_time_off_cpu(struct quality_text *text, const struct quality_shares *shares)
{
    const struct profile *profile = shares->profile;
    const uint64_t *figures = profile->quality.figures;
    if (profile->origin.flags & RECORDED_SYSTEM) {
        explain_idle_time(text, shares);
        return;
    }
    if (profile_has_waits(profile) || profile->origin.flags & RECORDED_ELSEWHERE ||
        figures[QUALITY_UNFINISHED] || shares->is_filtered ||
        figures[QUALITY_CPU_TIME] >= figures[QUALITY_WALL_TIME] / 2)
        return;
    /* All the CPU time that was not sampled may lie in a selected stretch. */
    const uint64_t unplaced =
        shares->is_part && !shares->cpu_time_is_whole
            ? excess(figures[QUALITY_CPU_TIME], figures[QUALITY_SAMPLED_CPU_TIME])
            : 0;
    const double off = 1 - fraction(shares->cpu_time + unplaced, shares->wall_time);
    if (shares->wall_time <= 100 * MILLISECOND || off <= 0.5)
        return;
    double queued_time = 0;
    const bool is_known = estimate_queued_time(figures, &queued_time);
    /* It is taken to queue in step with its work. */
    const double work = shares->is_part ? fraction(shares->cpu_time, figures[QUALITY_CPU_TIME]) : 1;
    const double queued = MIN(queued_time * work / (double)shares->wall_time, off);
    AUTO_FREE char *rest =
        !is_known ? xstrdup(", and it is not known whether it was blocked or waiting for a CPU: "
                            "record with --wall to tell")
        : queued > 2 * (off - queued)
            ? xstrdup(", mostly waiting for a CPU: the machine is busy, or the target's share of "
                      "it is limited")
        : queued >= NOTABLE_QUEUED_SHARE
            ? xasprintf(", and waiting for a CPU for about %s: record with --wall to see where "
                        "else it waited",
                        percent(queued).text)
            : xstrdup(": record with --wall to see where it waited");
    add_finding(text, "The target was off the CPU for at least %s of the time%s.",
                percent(off).text, rest);
}

void explain_idle_loops(struct quality_text *text, const struct quality_shares *shares)
{
    const struct profile *profile = shares->profile;
    const size_t wait = profile_value_with_role(profile, VALUE_WAIT),
                 wall = profile_value_with_role(profile, VALUE_WALL);
    if (wait == NO_VALUE || wall == NO_VALUE || !shares->counts_waiting ||
        profile->origin.flags & (RECORDED_TASKS | RECORDED_ELSEWHERE))
        return;
    AUTO_FREE bool *idles = find_idle_loop_stacks(profile);
    int64_t idle = 0;
    for (size_t i = 0; i < profile->samples.count; i++)
        if (idles[profile->samples.items[i].stack])
            idle = value_add(idle, MAX(profile_values(profile, i)[wait], 0));
    const double share = fraction((uint64_t)idle, (uint64_t)profile_total(profile, wall));
    if (share > NOTABLE_IDLE_LOOP_SHARE)
        add_finding(text,
                    "%s of the time is that of a scheduler with no task to run: record with --wall "
                    "--tasks to see what the tasks wait for.",
                    percent(share).text);
}

/* A thread loses at most its last period, and half of one on average. */
static bool short_threads_suffice(const struct quality_shares *shares)
{
    const struct profile *profile = shares->profile;
    const double missing = shares->not_sampled * (double)profile->quality.figures[QUALITY_CPU_TIME];
    return (double)(profile->threads.count - 1) * (double)profile->period >= missing;
}

static char *cause_of_unsampled_time(const struct quality_shares *shares)
{
    const struct profile *profile = shares->profile;
    const uint32_t flags = profile->origin.flags;
    if (flags & RECORDED_KERNEL_DENIED)
        return xasprintf(
            "time in the kernel, or threads shorter than one period; to sample the "
            "kernel, record %s",
            with_privileges(flags | (flags & RECORDED_BY_ROOT ? 0 : RECORDED_BY_USER)));
    if (!profile_has_kernel_time(profile))
        return xstrdup(
            "time in the kernel, which --no-kernel leaves out, or threads shorter than one period");
    if (!(flags & RECORDED_KERNEL)) /* so it was sampled by polling */
        return xstrdup("threads blocked or ended before sprof could stop them, as when they run "
                       "briefly or sprof itself waits for a CPU");
    if (flags & RECORDED_SYSTEM && !profile->quality.figures[QUALITY_FIRST_PERIODS])
        return xstrdup("interrupts that idle CPUs served, or a timer that fired late, as in a busy "
                       "virtual machine");
    if (short_threads_suffice(shares))
        return xstrdup("threads that run for less than one period escape, so raise -F");
    return xstrdup("the cause is not known; the timer may have fired late, as in a busy virtual "
                   "machine");
}

static void explain_uncounted_time(struct quality_text *text, const struct profile *profile)
{
    const uint64_t *figures = profile->quality.figures;
    const double share = fraction(figures[QUALITY_UNCOUNTED_TIME], figures[QUALITY_CPU_TIME]);
    if (share < NOTABLE_SHARE)
        return;
    if (profile_times_cpu(profile))
        add_finding(text,
                    "%s of CPU time was not sampled: it was on CPUs that were offline or hidden "
                    "when the recording began.",
                    percent(share).text);
    else
        add_finding(text,
                    "The counter did not run for %s of the CPU time, as when others share it. "
                    "Counts are estimates, scaled up to make up for that.",
                    percent(share).text);
}

/*
 * A new thread's timer starts at a full period, so threads that are alike are sampled at the same
 * places. That misplaces up to a period for each, and for one without samples no more than it ran.
 */
static void explain_short_threads(struct quality_text *text, const struct profile *profile)
{
    const uint64_t *figures = profile->quality.figures;
    const uint64_t unsampled = excess(figures[QUALITY_CPU_TIME], figures[QUALITY_SAMPLED_CPU_TIME]);
    const uint64_t misplaced =
        MIN(figures[QUALITY_FIRST_PERIODS], figures[QUALITY_SAMPLED_FIRST_PERIODS] + unsampled);
    const double share = fraction(misplaced, figures[QUALITY_CPU_TIME]);
    if (share >= NOTABLE_UNSAMPLED_SHARE &&
        misplaced / LEAST_DOUBTFUL_PERIODS >= (uint64_t)profile->period)
        add_finding(text,
                    "Shares of CPU time may be off by up to %.0f points: many threads or processes "
                    "were short, and each is first sampled after a full period. Raise -F.",
                    100 * share);
}

static void explain_spared_time(struct quality_text *text, const uint64_t *figures)
{
    const double share = fraction(figures[QUALITY_SPARED_TIME], figures[QUALITY_CPU_TIME]);
    if (share >= NOTABLE_SHARE)
        add_finding(text,
                    "%s of CPU time was not sampled: a stop would have cut a long read or write "
                    "short. If the program copes with that, record with --allow-short-io.",
                    percent(share).text);
}

static void explain_doubt(struct quality_text *text, const struct quality_shares *shares)
{
    const uint64_t *figures = shares->profile->quality.figures;
    const uint64_t period = (uint64_t)shares->profile->period;
    const uint64_t running = shares->counts_running ? figures[QUALITY_DOUBTFUL_CPU_TIME] : 0;
    const uint64_t waiting = shares->counts_waiting ? figures[QUALITY_DOUBTFUL_WAIT_TIME] : 0;
    const double share =
        fraction(running + waiting,
                 (shares->counts_running ? figures[QUALITY_CPU_TIME] : 0) +
                     (shares->counts_waiting ? figures[QUALITY_WAIT_PERIODS] * period : 0));
    if (share < NOTABLE_DOUBT || running + waiting < LEAST_DOUBTFUL_PERIODS * period)
        return;
    add_finding(text, "Shares%s may be off by up to %.0f points: %s.",
                shares->is_part ? " of the whole recording" : "", 100 * share,
                running > waiting
                    ? "threads stopped where the scheduler or their next system call let them"
                    : "CPUs were crowded, and many short waits were over before sprof could look");
}

static void explain_unsampled_events(struct quality_text *text, const struct quality_shares *shares)
{
    const struct profile *profile = shares->profile;
    const uint64_t *figures = profile->quality.figures;
    if (shares->not_sampled >= NOTABLE_UNSAMPLED_SHARE)
        add_finding(text, "%s of %s%s was counted but not sampled%s.",
                    percent(shares->not_sampled).text,
                    shares->is_part ? "the whole recording's " : "",
                    profile_text(profile, profile->value_types[shares->value].name),
                    figures[QUALITY_LOST_SAMPLES] || figures[QUALITY_THROTTLES]
                        ? ", which includes what was lost"
                        : ", as is a thread's last part of a period: a smaller -c places more");
}

void explain_losses(struct quality_text *text, const struct quality_shares *shares)
{
    const uint64_t *figures = shares->profile->quality.figures;
    /* Root's buffers are not held to that limit. */
    const bool may_lock_more = shares->profile->origin.flags & RECORDED_BY_USER;
    if (figures[QUALITY_LOST_SAMPLES] && shares->lost >= NOTABLE_SHARE)
        add_finding(text, "%s samples were lost because the recorder did not keep up: lower -F%s.",
                    format_count(figures[QUALITY_LOST_SAMPLES]).text,
                    may_lock_more ? ", or raise 'ulimit -l'" : "");
    if (figures[QUALITY_LOST_RECORDS])
        add_finding(text,
                    "%s records of mappings and threads were lost, so some frames may be missing "
                    "or misnamed.",
                    format_count(figures[QUALITY_LOST_RECORDS]).text);
    if (figures[QUALITY_THROTTLES])
        add_finding(text, "The kernel throttled sampling %s times: lower -F.",
                    format_count(figures[QUALITY_THROTTLES]).text);
    if (shares->counts_events) {
        explain_unsampled_events(text, shares);
        if (shares->value == profile_sampled_value(shares->profile))
            explain_uncounted_time(text, shares->profile);
        return;
    }
    const double rest = shares->not_sampled -
                        fraction(figures[QUALITY_UNCOUNTED_TIME] + figures[QUALITY_SPARED_TIME],
                                 figures[QUALITY_CPU_TIME]);
    if (rest >= NOTABLE_UNSAMPLED_SHARE && !figures[QUALITY_THROTTLES]) {
        AUTO_FREE char *cause = cause_of_unsampled_time(shares);
        add_finding(text, "%s of %sCPU time was not sampled: %s.", percent(rest).text,
                    shares->is_part ? "the whole recording's " : "", cause);
    }
    explain_uncounted_time(text, shares->profile);
    explain_spared_time(text, figures);
    explain_short_threads(text, shares->profile);
    explain_doubt(text, shares);
}
