#include "format/exchange/folded_read.h"

#include <ctype.h>

#include "format/base/text.h"
#include "format/event/event.h"
#include "format/exchange/text_lines.h"
#include "format/profile/frame_name.h"
#include "format/profile/values.h"

struct folded_reader {
    struct text_lines lines;
    struct profile *profile;
    struct idmap locations; /* by the profile's string for the whole name */
    uint32_t thread;
    size_t doubtful_comments;
};

static void folded_reader_deinit(struct folded_reader *reader)
{
    text_lines_deinit(&reader->lines);
    idmap_deinit(&reader->locations);
}

static uint32_t push_frame(struct folded_reader *reader, uint32_t stack, const char *name)
{
    struct profile *profile = reader->profile;
    const uint32_t text = profile_string(profile, name);
    uint32_t location = (uint32_t)idmap_get(&reader->locations, text);
    if (!location) {
        const struct profile_function function = function_from_name(profile, name);
        const struct profile_frame frame = {.function = profile_function(profile, &function)};
        location = profile_location(profile, 0, 0, &frame, 1);
        idmap_put(&reader->locations, text, location);
    }
    return profile_stack(profile, stack, location);
}

/* The first fraction turns all counts into millionths. */
static struct error *parse_count(struct profile *profile, const char *text, int64_t *count)
{
    char *end;
    const long double number = strtold(text, &end);
    if (*end || !(isdigit((unsigned char)*text) || strchr("+-.", *text)) || strpbrk(text, "xXnN"))
        return error_new(*end == ',' && end > text
                             ? "its count '%.40s' has a comma; write it as 1234 or 1234.5"
                             : "it ends in '%.40s', where a count is needed, as in 'main;work 12'",
                         text);
    if (number < 0)
        return error_new("its count %.40s is negative", text);
    if (number < (long double)INT64_MAX && number != (long double)(int64_t)number &&
        profile_value_scale(profile, 0) == 1) {
        if (profile_total(profile, 0) > INT64_MAX / FINE_SCALE)
            return error_new("the counts before it are too large to go with a fraction");
        profile_refine_value(profile, 0);
    }
    const long double scaled = number * (long double)profile_value_scale(profile, 0) + 0.5L;
    if (!(scaled < (long double)INT64_MAX))
        return error_new("its count %.40s is too large", text);
    *count = (int64_t)scaled;
    return NULL;
}

/* Ruby names a class that has no name as "#<Class:0x...>". */
bool folded_root_is_comment(const char *root, bool has_callees)
{
    return root[0] == '#' && root[1] != '<' && (!has_callees || root[1] == ' ' || root[1] == '\t');
}

static bool is_number(const char *text)
{
    return isdigit((unsigned char)*text) && !text[strspn(text, "0123456789.")];
}

/* A thread's or function's name may begin with # too. */
static bool skips_as_comment(struct folded_reader *reader, const char *line, const char *last_word)
{
    if (line[0] != '#' || line[1] == '<')
        return false;
    if (!is_number(last_word))
        return true;
    const bool has_callees = strchr(line, ';');
    const bool is_comment = folded_root_is_comment(line, has_callees);
    reader->doubtful_comments += is_comment && (has_callees || !strchr(BLANKS, line[1]));
    return is_comment;
}

static struct error *take_line(struct folded_reader *reader)
{
    char *line = NULL;
    TRY(text_lines_take(&reader->lines, &line));
    const bool is_indented = strspn(line, BLANKS);
    line = trim_blanks(line);
    char *count_text = line + strlen(line);
    while (count_text > line && !strchr(BLANKS, count_text[-1]))
        count_text--;
    if (!*line || skips_as_comment(reader, line, count_text))
        return NULL;
    int64_t count = 0;
    TRY(parse_count(reader->profile, count_text, &count));
    if (count_text == line && !is_indented)
        return error_new("it has a count, but no stack before it");
    *count_text = '\0';
    if (!count)
        return NULL;

    uint32_t stack = 0;
    for (char *name; (name = strsep(&line, ";"));)
        if (*(name = trim_blanks(name)))
            stack = push_frame(reader, stack, name);
    stack = stack ? stack : push_frame(reader, 0, UNKNOWN_FRAME);
    profile_add_sample(reader->profile, (struct profile_sample){0, reader->thread, stack}, &count);
    return NULL;
}

struct error *folded_read(struct input *input, struct profile *profile)
{
    CLEANUP(folded_reader_deinit)
    struct folded_reader reader = {
        .profile = profile,
        .thread = profile_add_thread(profile, profile_add_process(profile, 0, 0), 0, 0)};
    text_lines_init(&reader.lines, input);
    profile_add_value_type(profile, "samples", "count", VALUE_PERIODS);
    profile->period_type = profile->value_types[0];
    profile->period = 1;
    profile->origin.sampler = profile_string(profile, "folded text");
    profile->origin.flags = RECORDED_ELSEWHERE | RECORDED_WITHOUT_TIMES;
    for (size_t number = 1; text_lines_next(&reader.lines); number++)
        TRY(error_context(take_line(&reader), "line %zu", number));
    if (reader.doubtful_comments) {
        AUTO_FREE char *note =
            xasprintf("lines that begin with # and might be stacks were taken for comments: %zu",
                      reader.doubtful_comments);
        profile_add_note(profile, note);
    }
    return input->read_error ? error_os(input->read_error, "cannot read the file") : NULL;
}
