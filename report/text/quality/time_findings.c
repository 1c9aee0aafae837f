/* Time that no sample stands for. */
#include "format/base/clock.h"
#include "format/event/event.h"
#include "format/profile/values.h"
#include "report/text/quality/findings.h"

#define NOTABLE_UNSAMPLED_SHARE 0.05

void explain_time_off_cpu(struct quality_text *text, const struct profile *profile)
{
    const uint64_t *figures = profile->quality.figures;
    const uint64_t wall_time = figures[QUALITY_WALL_TIME], cpu_time = figures[QUALITY_CPU_TIME];
    if (!profile_has_waits(profile) && !(profile->origin.flags & RECORDED_ELSEWHERE) &&
        wall_time > 100 * MILLISECOND && cpu_time < wall_time / 2 && !figures[QUALITY_UNFINISHED])
        add_finding(text,
                    "The target was off the CPU for at least %s of the time: record with --wall to "
                    "see where it waited.",
                    percent(1 - fraction(cpu_time, wall_time)).text);
}

void explain_losses(struct quality_text *text, const struct profile *profile,
                    const struct quality_shares *shares)
{
    const uint64_t *figures = profile->quality.figures;
    if (figures[QUALITY_LOST_SAMPLES] && shares->lost >= NOTABLE_SHARE)
        add_finding(text,
                    "%s samples were lost because the recorder did not keep up: lower -F, or raise "
                    "'ulimit -l'.",
                    format_count(figures[QUALITY_LOST_SAMPLES]).text);
    if (figures[QUALITY_LOST_RECORDS])
        add_finding(text,
                    "%s records of mappings and threads were lost, so some frames may be missing "
                    "or misnamed.",
                    format_count(figures[QUALITY_LOST_RECORDS]).text);
    if (figures[QUALITY_THROTTLES])
        add_finding(text, "The kernel throttled sampling %s times: lower -F.",
                    format_count(figures[QUALITY_THROTTLES]).text);
    if (shares->not_sampled < NOTABLE_UNSAMPLED_SHARE || figures[QUALITY_THROTTLES])
        return;
    const char *cause = "threads that run for less than one period escape, so raise -F; or the "
                        "timer fires late, as in a busy virtual machine";
    if (profile->origin.flags & RECORDED_KERNEL_DENIED)
        cause =
            "time in the kernel, which needs sudo to sample, or threads shorter than one period";
    else if (!(profile->origin.flags & (RECORDED_KERNEL | RECORDED_SYSCALLS)))
        cause =
            "time in the kernel, which --no-kernel leaves out, or threads shorter than one period";
    add_finding(text, "%s of CPU time was not sampled: %s.", percent(shares->not_sampled).text,
                cause);
}
