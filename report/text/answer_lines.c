#include "report/text/answer_lines.h"

#include "format/base/text.h"
#include "format/base/units.h"
#include "format/profile/frame_name.h"
#include "report/query/waits/answers.h"
#include "report/text/own_lines.h"
#include "report/text/quality/findings.h"

/* A row must have one part in so many of the first's time. */
#define LEAST_PART 1000

#define TIME_WIDTH 7

static void add_function(struct buf *out, const struct profile *profile, const char *word,
                         uint32_t function)
{
    if (!function || profile->functions.items[function].kind == FUNCTION_MARKER)
        return;
    buf_printf(out, " %s ", word);
    add_function_name(out, profile, &profile->functions.items[function]);
}

static void add_share_unless_most(struct buf *out, uint64_t part, uint64_t whole)
{
    if (part < whole / 4 * 3)
        buf_printf(out, " (%s)", format_share((double)part, (double)whole).text);
}

static void add_holder(struct buf *out, const struct profile *profile,
                       const struct wait_answer *row)
{
    buf_printf(out, "  %s %s", row->is_held ? "held by" : "for",
               profile_text(profile, profile->threads.items[row->holder].name));
    add_share_unless_most(out, row->holder_time, row->time);
    const size_t size = out->size;
    add_function(out, profile, "in", row->holder_function);
    if (out->size > size)
        add_share_unless_most(out, row->holder_function_time, row->holder_time);
}

static char *describe(const struct profile *profile, const struct wait_answer *row)
{
    AUTO_BUF struct buf line = {0};
    buf_printf(&line, "%*s  %.*s%s ", TIME_WIDTH, format_duration(row->time).text,
               (int)row->thing_length, profile_text(profile, row->thing),
               row->has_several_things ? "*" : "");
    add_function(&line, profile, "in", row->function);
    add_function(&line, profile, "from", row->caller);
    if (row->is_of_tasks)
        buf_add_text(&line, " (tasks)");
    else if (row->thread_count > 1)
        buf_printf(&line, " (%zu threads)", row->thread_count);
    line.size -= line.bytes[line.size - 1] == ' ';
    if (row->holder_time)
        add_holder(&line, profile, row);
    else if (row->is_held)
        buf_add_text(&line, "  holder unknown");
    return printable(buf_text(&line));
}

static void add_waits(struct answer_lines *lines, const struct profile *profile,
                      const struct selection *selection)
{
    struct wait_answers answers;
    wait_answers_find(&answers, profile, selection);
    lines->idle_tids = answers.idle_tids;
    VEC_FOR (row, &answers.rows)
        if (row->time >= answers.rows.items[0].time / LEAST_PART)
            VEC_PUSH(&lines->rows, describe(profile, row));
    if (answers.idle_threads)
        lines->idle = xasprintf("%*s  idle in %zu thread%s, left out", TIME_WIDTH,
                                format_duration(answers.idle_time).text, answers.idle_threads,
                                answers.idle_threads == 1 ? "" : "s");
    VEC_FREE(&answers.rows);
}

void answer_lines_init(struct answer_lines *lines, const struct profile *profile, size_t value,
                       const struct selection *selection)
{
    *lines = (struct answer_lines){0};
    if (value >= profile->value_count)
        return;
    if (profile_value_is_of_heap(profile, value))
        heap_lines_add(&lines->rows, profile, selection);
    if (profile_value_has_waits(profile, value))
        add_waits(lines, profile, selection);
    /* The lines above name the user's functions already. */
    if (lines->rows.count && !selection->is_mine)
        return;
    struct selection without_idle = *selection;
    without_idle.idle_tids = &lines->idle_tids;
    add_own_lines(profile, value, &without_idle, &lines->own);
}

void answer_lines_deinit(struct answer_lines *lines)
{
    VEC_FOR (row, &lines->own)
        free(*row);
    VEC_FREE(&lines->own);
    VEC_FOR (row, &lines->rows)
        free(*row);
    VEC_FREE(&lines->rows);
    VEC_FREE(&lines->idle_tids);
    free(TAKE(lines->idle));
}
