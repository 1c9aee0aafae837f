#include "cli/options/values.h"

#include <ctype.h>
#include <errno.h>
#include <inttypes.h>
#include <sys/stat.h>

#include "format/base/clock.h"

struct error *parse_count(const char *text, uint64_t low, uint64_t high, uint64_t *count)
{
    char *end;
    errno = 0;
    *count = strtoull(text, &end, 10);
    if (!isdigit((unsigned char)text[0]) || *end || errno || *count < low || *count > high)
        return error_new("'%s' is not a whole number from %" PRIu64 " to %" PRIu64, text, low,
                         high);
    return NULL;
}

/* Consumes digits with at most one point. Negative if there are none. */
static double take_decimal(const char **text)
{
    double number = 0, scale = 1;
    bool any_digit = false, after_point = false;
    for (; isdigit((unsigned char)**text) || (**text == '.' && !after_point); ++*text) {
        if (**text == '.') {
            after_point = true;
            continue;
        }
        any_digit = true;
        number = number * 10 + (**text - '0');
        scale *= after_point ? 10 : 1;
    }
    return any_digit ? number / scale : -1;
}

struct error *parse_percent(const char *text, double highest, double *percent)
{
    const char *rest = text;
    *percent = take_decimal(&rest);
    if (!(*percent >= 0 && *percent <= highest) || (*rest && strcmp(rest, "%") != 0))
        return error_new("'%s' is not a percentage from 0 to %.0f", text, highest);
    return NULL;
}

/* Consumes a unit of time. 0 if there is none. */
static uint64_t take_time_unit(const char **text)
{
    static const struct {
        const char *name;
        uint64_t length;
    } units[] = {{"ns", 1},
                 {"us", MICROSECOND},
                 {"ms", MILLISECOND},
                 {"s", SECOND},
                 {"min", 60 * SECOND},
                 {"m", 60 * SECOND},
                 {"h", 3600 * SECOND},
                 {"d", 86400 * SECOND}};
    for (size_t i = 0; i < ARRAY_SIZE(units); i++) {
        if (strncmp(*text, units[i].name, strlen(units[i].name)) == 0) {
            *text += strlen(units[i].name);
            return units[i].length;
        }
    }
    return 0;
}

struct error *parse_duration(const char *text, uint64_t *duration)
{
    const double longest = 1e18;
    double total = 0;
    const char *rest = text;
    do {
        const bool first = rest == text;
        const double number = take_decimal(&rest);
        const uint64_t unit = first && !*rest ? SECOND : take_time_unit(&rest);
        total += number * (double)unit;
        if (number < 0 || !unit || !(total < longest))
            return error_new("'%s' is not a duration such as 2s, 500ms or 1m", text);
    } while (*rest);
    *duration = (uint64_t)(total + 0.5);
    return NULL;
}

/* Consumes "03:00" or "03:00:15". */
static bool take_time_of_day(const char **text, struct tm *parts)
{
    const char *rest = strptime(*text, "%H:%M", parts);
    if (rest && *rest == ':')
        rest = strptime(rest, ":%S", parts);
    *text = rest ? rest : *text;
    return rest;
}

static struct error *parse_point(const char *text, struct time_point *point)
{
    struct tm parts = {.tm_isdst = -1};
    const char *rest = strptime(text, "%Y-%m-%d", &parts);
    *point = (struct time_point){0};
    if (!*text)
        return NULL;
    if (!rest && !strchr(text, ':')) {
        TRY(parse_duration(text + (*text == '-'), &point->value));
        point->kind = *text == '-' ? POINT_UNIX : POINT_OFFSET;
        point->value =
            *text == '-' ? excess(clock_read(CLOCK_REALTIME), point->value) : point->value;
        return NULL;
    }
    const bool has_date = rest != NULL;
    rest = !has_date ? text : rest + (*rest == 'T' || *rest == ' ');
    if ((*rest && !take_time_of_day(&rest, &parts)) ||
        (*rest && (!has_date || strcmp(rest, "Z") != 0)))
        return error_new("'%s' is not a time such as 03:00 or 2026-01-31T03:00:15Z", text);
    const int day = parts.tm_mday;
    const time_t seconds = !has_date ? (parts.tm_hour * 60 + parts.tm_min) * 60 + parts.tm_sec
                           : *rest   ? timegm(&parts)
                                     : mktime(&parts);
    if (parts.tm_mday != day)
        return error_new("'%s' names a day that its month does not have", text);
    *point = (struct time_point){has_date ? POINT_UNIX : POINT_TIME_OF_DAY,
                                 (uint64_t)MAX(seconds, 0) * SECOND};
    return NULL;
}

struct error *parse_time_range(const char *text, struct time_range *range)
{
    const char *comma = strchr(text, ',');
    *range = (struct time_range){.is_moment = !comma && strchr(text, ':')};
    if (range->is_moment) {
        TRY(parse_point(text, &range->from));
        range->to = (struct time_point){range->from.kind, range->from.value + SECOND};
        return NULL;
    }
    if (!comma)
        return error_new(
            "'%s' is not a stretch such as 1s,2.5s or 03:00,03:05; either end may be left out",
            text);
    AUTO_FREE char *from = xstrndup(text, (size_t)(comma - text));
    TRY(parse_point(from, &range->from));
    TRY(parse_point(comma + 1, &range->to));
    const bool can_compare = range->to.kind != POINT_TIME_OF_DAY && range->to.kind &&
                             (range->to.kind == range->from.kind || !range->from.kind);
    return can_compare && range->to.value <= range->from.value
               ? error_new("'%s' does not end after it begins", text)
               : NULL;
}

struct error *parse_size(const char *text, uint64_t *size)
{
    static const char prefixes[] = "kmgt";
    const char *rest = text;
    double bytes = take_decimal(&rest);
    const char *prefix = *rest ? strchr(prefixes, tolower((unsigned char)*rest)) : NULL;
    rest += prefix != NULL;
    /* As in dd: "kB" is 1000, and "k" and "KiB" are 1024. */
    const bool decimal = strcasecmp(rest, "B") == 0;
    for (const char *step = prefixes; prefix && step <= prefix; step++)
        bytes *= decimal ? 1000 : 1024;
    if (!(bytes >= 0 && bytes < 1e18) ||
        (*rest && !decimal && !(prefix && strcasecmp(rest, "iB") == 0)))
        return error_new("'%s' is not a size such as 500k or 100M", text);
    *size = (uint64_t)bytes;
    return NULL;
}

struct error *parse_ids(const char *text, u32_vec *ids)
{
    AUTO_FREE char *copy = xstrdup(text);
    /* pidof and pgrep separate theirs by white space. */
    char *state = NULL;
    const char *word = strtok_r(copy, ", \n", &state);
    do {
        uint64_t id;
        TRY(parse_count(word ? word : text, 1, INT32_MAX, &id));
        VEC_PUSH(ids, (uint32_t)id);
    } while ((word = strtok_r(NULL, ", \n", &state)));
    return NULL;
}

struct error *parse_choice(const char *text, const char *choices, unsigned *index)
{
    *index = 0;
    for (const char *choice = choices; *choice; ++*index) {
        const size_t length = strcspn(choice, "|");
        if (strlen(text) == length && strncmp(text, choice, length) == 0)
            return NULL;
        choice += length + (choice[length] != '\0');
    }
    return error_new("'%s' is not one of %s", text, choices);
}

struct error *check_directory(const char *path)
{
    struct stat status;
    const int code = stat(path, &status) ? errno : S_ISDIR(status.st_mode) ? 0 : ENOTDIR;
    return code ? error_os(code, "%s", path) : NULL;
}
