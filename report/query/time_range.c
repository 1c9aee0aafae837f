#include "report/query/time_range.h"

#include "format/base/clock.h"

bool time_range_is_absolute(const struct time_range *range)
{
    return range->from.kind > POINT_OFFSET || range->to.kind > POINT_OFFSET;
}

/* On the day of `near`, or so many days from it. Days are not all as long. */
static uint64_t on_day(uint64_t time_of_day, uint64_t near, int days)
{
    const time_t seconds = (time_t)(near / SECOND);
    struct tm parts;
    localtime_r(&seconds, &parts);
    parts = (struct tm){.tm_year = parts.tm_year,
                        .tm_mon = parts.tm_mon,
                        .tm_mday = parts.tm_mday + days,
                        .tm_hour = (int)(time_of_day / SECOND / 3600),
                        .tm_sec = (int)(time_of_day / SECOND % 3600),
                        .tm_isdst = -1};
    const time_t found = mktime(&parts);
    return found < 0 ? 0 : (uint64_t)found * SECOND;
}

static uint64_t last_before(uint64_t time_of_day, uint64_t limit)
{
    return on_day(time_of_day, limit, on_day(time_of_day, limit, 0) > limit ? -1 : 0);
}

void time_range_resolve(struct time_range *range, uint64_t start, uint64_t end)
{
    struct time_point *from = &range->from, *to = &range->to;
    if (from->kind == POINT_TIME_OF_DAY)
        from->value = last_before(from->value, end);
    else if (from->kind != POINT_UNIX)
        from->value += start;
    if (to->kind == POINT_TIME_OF_DAY)
        to->value =
            on_day(to->value, from->value, on_day(to->value, from->value, 0) <= from->value);
    else if (to->kind != POINT_UNIX)
        to->value = to->kind == POINT_NONE ? UINT64_MAX : start + to->value;
    from->kind = to->kind = POINT_UNIX;
}
