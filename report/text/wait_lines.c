#include "report/text/wait_lines.h"

#include "format/base/text.h"
#include "format/base/units.h"
#include "format/profile/frame_name.h"
#include "report/query/waits/answers.h"

/* A row must have one part in so many of the first's time. */
#define LEAST_PART 100

static void add_function(struct buf *out, const struct profile *profile, uint32_t function)
{
    if (!function || profile->functions.items[function].kind == FUNCTION_MARKER)
        return;
    buf_add_text(out, "in ");
    add_function_name(out, profile, &profile->functions.items[function]);
}

static void add_holder(struct buf *out, const struct profile *profile,
                       const struct wait_answer *row)
{
    buf_printf(out, "  %s %s ", row->is_held ? "held by" : "for",
               profile_text(profile, profile->threads.items[row->holder].name));
    add_function(out, profile, row->holder_function);
    if (row->holder_time < row->time / 4 * 3)
        buf_printf(out, " (%s of it)",
                   format_share((double)row->holder_time, (double)row->time).text);
}

static char *describe(const struct profile *profile, const struct wait_answer *row)
{
    AUTO_BUF struct buf line = {0};
    AUTO_BUF struct buf safe = {0};
    buf_printf(&line, "%9s  %s  ", format_duration(row->time).text,
               profile_text(profile, row->thing));
    add_function(&line, profile, row->function);
    if (row->thread_count > 1)
        buf_printf(&line, " (%zu threads)", row->thread_count);
    if (row->holder_time)
        add_holder(&line, profile, row);
    while (line.bytes[line.size - 1] == ' ')
        line.size--;
    text_add_printable(&safe, buf_text(&line));
    return xstrdup(buf_text(&safe));
}

void wait_lines_add(const struct profile *profile, size_t rows, line_vec *lines)
{
    struct wait_answers answers;
    wait_answers_find(&answers, profile);
    for (size_t i = 0; i < MIN(rows, answers.rows.count) &&
                       answers.rows.items[i].time >= answers.rows.items[0].time / LEAST_PART;
         i++)
        VEC_PUSH(lines, describe(profile, &answers.rows.items[i]));
    if (answers.idle_threads)
        VEC_PUSH(lines, xasprintf("%9s  idle, in %zu %s; '--by wait' has all",
                                  format_duration(answers.idle_time).text, answers.idle_threads,
                                  answers.idle_threads == 1 ? "thread that only waited for work"
                                                            : "threads that only waited for work"));
    VEC_FREE(&answers.rows);
}
