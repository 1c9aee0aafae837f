/*
 * A sample is a line of fields, most of them optional: NAME PID/TID [CPU] TIME: PERIOD EVENT: and
 * then either one frame, or a line for each, innermost first: ADDRESS SYMBOL+OFFSET (MODULE).
 */
#include "format/exchange/perf_script.h"

#include <ctype.h>

#include "format/base/clock.h"
#include "format/base/text.h"
#include "format/event/event.h"
#include "format/exchange/text_lines.h"
#include "format/exchange/unread_formats.h"
#include "format/profile/frame_name.h"
#include "format/profile/processes.h"
#include "format/profile/values.h"

#define DIGITS "0123456789"
#define HEX_DIGITS DIGITS "abcdef"
#define MAX_SECONDS 4e9

struct heading {
    uint32_t name, pid, tid, event;
    uint64_t time;
    int64_t period;
};

struct reader {
    struct text_lines lines;
    struct profile *profile;
    struct heading heading, first;
    bool is_in_sample, has_own_frame, has_first;
    u32_vec locations;
    size_t left_out;
};

static void reader_deinit(struct reader *reader)
{
    text_lines_deinit(&reader->lines);
    VEC_FREE(&reader->locations);
}

/* A folded stack ends in a count, which none of these lines do. */
bool perf_script_may_begin(struct cursor start)
{
    AUTO_BUF struct buf text = {0};
    text_add_start(&text, start);
    return start_matches(cursor_over(buf_text(&text), text.size),
                         "^[^;\n]* [0-9]+\\.[0-9]{6}([0-9]{3})?: |"
                         "^([^\n]*\n)?\t *[0-9a-f]{4,16} [^\n]*([^0-9\n ]|\\+0x[0-9a-f]+) *\n|"
                         "^[^;\n]* [0-9a-f]{6,16} [^\n]* \\([[/][^\n]*\\)\n");
}

static bool is_all(const char *text, size_t length, const char *allowed)
{
    return length && strspn(text, allowed) >= length;
}

/* Cuts off what is in the last parentheses, if a space comes before them. */
static const char *take_module(char *text)
{
    char *end = text + strlen(text);
    if (end == text || end[-1] != ')')
        return "";
    for (int depth = 0; end-- > text;) {
        depth += (*end == ')') - (*end == '(');
        if (!depth && (end == text || end[-1] == ' ')) {
            end[strlen(end) - 1] = '\0';
            *end = '\0';
            return end + 1;
        }
        if (!depth)
            break;
    }
    return "";
}

/* False if the text is no frame. */
static bool add_frame(struct reader *reader, char *text)
{
    struct profile *profile = reader->profile;
    const size_t address_length = strcspn(text, BLANKS);
    if (!is_all(text, address_length, HEX_DIGITS))
        return false;
    const bool is_high = address_length == 16 && text_starts_with(text, "ffff");
    const char *path = take_module(text + address_length);
    char *name = trim_blanks(text + address_length), *offset = strrchr(name, '+');
    if (offset && text_starts_with(offset, "+0x"))
        *offset = '\0';
    const bool is_kernel = is_high || text_starts_with(path, "[kernel.");
    const bool has_module =
        *path && strcmp(path, UNKNOWN_FRAME) != 0 && strcmp(path, "inlined") != 0;
    const bool is_named = *name && strcmp(name, UNKNOWN_FRAME) != 0;
    const uint32_t module =
        is_kernel || has_module ? profile_module(profile, is_kernel ? KERNEL_MODULE : path, "") : 0;
    AUTO_FREE char *stand_in = module ? xasprintf("[unnamed in %s]", module_name(profile, module))
                                      : xstrdup(UNKNOWN_FRAME);
    const struct profile_function function = {
        .name = profile_string(profile, is_named ? name : stand_in),
        .module = module,
        .kind = !is_named   ? FUNCTION_MARKER
                : is_kernel ? FUNCTION_KERNEL
                            : FUNCTION_NATIVE};
    const struct profile_frame frame = {.function = profile_function(profile, &function)};
    VEC_PUSH(&reader->locations, profile_location(profile, module, 0, &frame, 1));
    return true;
}

static bool is_id(const char *word, size_t length)
{
    return is_all(word, length, DIGITS "/-") && isdigit((unsigned char)word[length - 1]);
}

static bool is_time(const char *word, size_t length)
{
    return length > 2 && word[length - 1] == ':' && is_all(word, length - 1, DIGITS ".") &&
           memchr(word, '.', length);
}

static bool is_cpu(const char *word, size_t length)
{
    return length > 2 && word[0] == '[' && is_all(word + 1, length - 2, DIGITS);
}

static bool holds_time(const char *word)
{
    for (size_t length; (length = strcspn(word, BLANKS));
         word += length + strspn(word + length, BLANKS))
        if (is_time(word, length))
            return true;
    return false;
}

/* A name may hold spaces and numbers, so the ID is the last number before the CPU or the time. */
static char *take_thread(struct reader *reader, char *line)
{
    const bool has_time = holds_time(line);
    char *id = NULL, *word = line;
    for (size_t length; (length = strcspn(word, BLANKS));
         word += length + strspn(word + length, BLANKS)) {
        if (is_cpu(word, length) || is_time(word, length))
            break;
        const bool is_address =
            length >= 6 && is_all(word, length, HEX_DIGITS) && strstr(word, " (");
        if (!has_time && word != line && (id || is_address || word[length - 1] == ':'))
            break;
        id = is_id(word, length) ? word : id;
    }
    const char *slash = id ? memchr(id, '/', strcspn(id, BLANKS)) : NULL;
    reader->heading.pid = id ? (uint32_t)strtoul(id, NULL, 10) : 0;
    reader->heading.tid = slash ? (uint32_t)strtoul(slash + 1, NULL, 10) : reader->heading.pid;
    AUTO_FREE char *name = xstrndup(line, (size_t)((id ? id : word) - line));
    reader->heading.name = profile_string(reader->profile, trim_blanks(name));
    return word;
}

static void take_heading(struct reader *reader, char *line)
{
    struct heading *heading = &reader->heading;
    *heading = (struct heading){0};
    char *word = take_thread(reader, line);
    for (size_t length; !heading->event && (length = strcspn(word, BLANKS));
         word += length + strspn(word + length, BLANKS)) {
        const char *next = word + length + strspn(word + length, BLANKS);
        if (is_time(word, length))
            heading->time =
                (uint64_t)(MIN(strtold(word, NULL), (long double)MAX_SECONDS) * SECOND + 0.5L);
        else if (word[length - 1] == ':')
            heading->event = strtab_intern_bytes(&reader->profile->strings, word, length - 1);
        else if (is_all(word, length, DIGITS) && (!*next || next[strcspn(next, BLANKS) - 1] == ':'))
            heading->period = strtoll(word, NULL, 10);
        else if (!is_cpu(word, length))
            break;
    }
    reader->is_in_sample = true;
    reader->has_own_frame = add_frame(reader, word);
}

static void describe(struct profile *profile, const struct heading *first)
{
    const char *event = profile_text(profile, first->event);
    profile_add_value_type(profile, "samples", "count", VALUE_PERIODS);
    if (first->period &&
        (text_starts_with(event, "cpu-clock") || text_starts_with(event, "task-clock")))
        profile_add_value_type(profile, "cpu", UNIT_OF_TIME, VALUE_CPU);
    else if (first->period)
        profile_add_value_type(profile, *event ? event : "events", UNIT_OF_EVENTS, VALUE_EVENT);
    profile->default_value = profile->value_count - 1;
    profile->period_type = profile->value_types[profile->default_value];
    profile->period =
        profile->value_types[profile->default_value].role == VALUE_CPU ? first->period : 1;
    profile->origin.sampler = profile_string(profile, "perf script");
    profile->origin.flags = RECORDED_ELSEWHERE | (first->time ? 0 : RECORDED_WITHOUT_TIMES);
}

static void end_sample(struct reader *reader)
{
    struct profile *profile = reader->profile;
    const struct heading heading = reader->heading;
    if (!reader->is_in_sample && !reader->locations.count)
        return;
    if (!reader->has_first)
        describe(profile, &heading);
    reader->first = reader->has_first ? reader->first : heading;
    reader->has_first = true;
    reader->is_in_sample = reader->has_own_frame = false;
    reader->heading = (struct heading){0};
    if (heading.event != reader->first.event) {
        reader->left_out++;
        reader->locations.count = 0;
        return;
    }
    uint32_t stack = reader->locations.count
                         ? 0
                         : profile_stack(profile, 0, profile_marker(profile, UNKNOWN_FRAME));
    while (reader->locations.count)
        stack = profile_stack(profile, stack, reader->locations.items[--reader->locations.count]);
    const uint64_t time = excess(heading.time, reader->first.time) / MICROSECOND * MICROSECOND;
    uint64_t *wall = &profile->quality.figures[QUALITY_WALL_TIME];
    *wall = MAX(*wall, time);
    const uint32_t process = profile_process(
        profile, (struct profile_process){.pid = heading.pid, .name = heading.name});
    const struct profile_sample sample = {
        time, profile_thread(profile, process, heading.tid, heading.name), stack};
    profile_add_sample(profile, sample, (const int64_t[MAX_VALUE_TYPES]){1, heading.period});
}

static struct error *take_line(struct reader *reader)
{
    char *line = NULL;
    TRY(text_lines_take(&reader->lines, &line));
    /* A tab may have become spaces. A heading has those too, but follows a blank or a whole sample.
     */
    const bool may_be_frame =
        line[0] == '\t' || (line[0] == ' ' && reader->is_in_sample && !reader->has_own_frame);
    line = trim_blanks(line);
    if (line[0] == '#' || (may_be_frame && add_frame(reader, line)) ||
        strstr(line, " PERF_RECORD_"))
        return NULL;
    /* Under a frame, -F +srcline puts its file and line. */
    if (*line && reader->locations.count && !strchr(line, ' '))
        return NULL;
    end_sample(reader);
    if (*line)
        take_heading(reader, line);
    return NULL;
}

struct error *perf_script_read(struct input *input, struct profile *profile)
{
    CLEANUP(reader_deinit) struct reader reader = {.profile = profile};
    text_lines_init(&reader.lines, input);
    for (size_t number = 1; text_lines_next(&reader.lines); number++)
        TRY(error_context(take_line(&reader), "line %zu", number));
    end_sample(&reader);
    if (!reader.has_first)
        return error_new("it holds no samples");
    AUTO_FREE char *note = xasprintf("%zu samples of other events than %.60s were left out",
                                     reader.left_out, profile_text(profile, reader.first.event));
    if (reader.left_out)
        profile_add_note(profile, note);
    return input->read_error ? error_os(input->read_error, "cannot read the file") : NULL;
}
