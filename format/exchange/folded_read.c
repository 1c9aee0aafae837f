#include "format/exchange/folded_read.h"

#include <ctype.h>
#include <stdio.h>

#include "format/base/text.h"
#include "format/event/event.h"
#include "format/profile/frame_name.h"
#include "format/profile/values.h"

#define MAX_LINE_LENGTH (64 * MIB)
#define BLANKS " \t\v\f"
#define BYTE_ORDER_MARK "\xef\xbb\xbf"

enum encoding {
    UTF8,
    UTF16_LITTLE, /* as PowerShell redirects */
    UTF16_BIG,
};

struct folded_reader {
    struct input *input;
    struct profile *profile;
    enum encoding encoding;
    struct buf line;
    bool after_return;
    struct idmap locations; /* by the profile's string for the whole name */
    uint32_t thread;
    size_t doubtful_comments;
};

static void folded_reader_deinit(struct folded_reader *reader)
{
    buf_deinit(&reader->line);
    idmap_deinit(&reader->locations);
}

static enum encoding encoding_of(struct cursor start)
{
    const uint16_t mark = cursor_u16(&start);
    return mark == 0xfeff ? UTF16_LITTLE : mark == 0xfffe ? UTF16_BIG : UTF8;
}

bool folded_may_begin(struct cursor start)
{
    return encoding_of(start) != UTF8 || (start.left && !memchr(start.at, 0, start.left));
}

static uint32_t take_utf16(struct cursor *bytes, enum encoding encoding)
{
    uint32_t units[2] = {0};
    for (size_t i = 0; i < 2 && (i == 0 || (units[0] & 0xfc00) == 0xd800); i++) {
        const uint16_t unit = cursor_u16(bytes);
        units[i] = encoding == UTF16_BIG ? __builtin_bswap16(unit) : unit;
    }
    if ((units[1] & 0xfc00) == 0xdc00)
        return 0x10000 + ((units[0] & 0x3ff) << 10 | (units[1] & 0x3ff));
    return (units[0] & 0xf800) == 0xd800 || bytes->failed ? REPLACEMENT_CHARACTER : units[0];
}

/* Adds some of the line. Returns the character that ended it, 0 if it goes on, or EOF. */
static int read_part(struct folded_reader *reader)
{
    struct cursor bytes = input_peek(reader->input, reader->encoding == UTF8 ? 4 * KIB : 4);
    const size_t size = bytes.left;
    if (!size)
        return EOF;
    uint32_t last = 0;
    if (reader->encoding == UTF8) {
        size_t length = 0;
        while (length < size && bytes.at[length] != '\n' && bytes.at[length] != '\r')
            length++;
        buf_add(&reader->line, cursor_take(&bytes, length), length);
        last = cursor_u8(&bytes);
    } else if ((last = take_utf16(&bytes, reader->encoding)) != '\n' && last != '\r') {
        utf8_add(&reader->line, last);
        last = 0;
    }
    input_skip(reader->input, size - bytes.left);
    return (int)last;
}

/* A line ends in LF, CR LF or CR. False at the end of the input. */
static bool read_line(struct folded_reader *reader)
{
    reader->line.size = 0;
    for (;;) {
        const int end = read_part(reader);
        const bool ends_last_line = end == '\n' && reader->after_return && !reader->line.size;
        reader->after_return = end == '\r';
        if (end == EOF) /* a line that was cut may have lost digits of its count */
            return reader->line.size && reader->input->gzip_flaw != GZIP_CUT;
        if ((end && !ends_last_line) || reader->line.size > MAX_LINE_LENGTH)
            return true;
    }
}

static char *trim(char *text)
{
    text += strspn(text, BLANKS);
    for (char *end = text + strlen(text); end > text && strchr(BLANKS, end[-1]);)
        *--end = '\0';
    return text;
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
    if (reader->line.size > MAX_LINE_LENGTH)
        return error_new("it is longer than %zu MiB", MAX_LINE_LENGTH / MIB);
    char *line = buf_text(&reader->line);
    if (strlen(line) != reader->line.size)
        return error_new("it holds a NUL byte, so the file is not text");
    line += text_starts_with(line, BYTE_ORDER_MARK) ? strlen(BYTE_ORDER_MARK) : 0;
    const bool is_indented = strspn(line, BLANKS);
    line = trim(line);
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
        if (*(name = trim(name)))
            stack = push_frame(reader, stack, name);
    stack = stack ? stack : push_frame(reader, 0, UNKNOWN_FRAME);
    profile_add_sample(reader->profile, (struct profile_sample){0, reader->thread, stack}, &count);
    return NULL;
}

struct error *folded_read(struct input *input, struct profile *profile)
{
    CLEANUP(folded_reader_deinit)
    struct folded_reader reader = {
        .input = input,
        .profile = profile,
        .encoding = encoding_of(input_peek(input, 2)),
        .thread = profile_add_thread(profile, profile_add_process(profile, 0, 0), 0, 0)};
    profile_add_value_type(profile, "samples", "count", VALUE_PERIODS);
    profile->period_type = profile->value_types[0];
    profile->period = 1;
    profile->origin.sampler = profile_string(profile, "folded text");
    profile->origin.flags = RECORDED_ELSEWHERE | RECORDED_WITHOUT_TIMES;
    for (size_t number = 1; read_line(&reader); number++)
        TRY(error_context(take_line(&reader), "line %zu", number));
    if (reader.doubtful_comments) {
        AUTO_FREE char *note =
            xasprintf("lines that begin with # and might be stacks were taken for comments: %zu",
                      reader.doubtful_comments);
        profile_add_note(profile, note);
    }
    return input->read_error ? error_os(input->read_error, "cannot read the file") : NULL;
}
