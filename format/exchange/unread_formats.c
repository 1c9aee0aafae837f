#include "format/exchange/unread_formats.h"

#include <regex.h>

#include "format/base/alloc.h"

#define LONGEST_START 1024

#define LEGACY(kind)                                                                               \
    "this is " kind " in one of pprof's legacy formats, which sprof does not read; convert it "    \
    "with 'go tool pprof -proto PROGRAM FILE >profile.pb.gz'"
#define OF_GO(kind)                                                                                \
    "this is " kind " as Go prints it, which sprof does not read; ask Go for it without debug=, "  \
    "which gives a pprof profile"

struct sign {
    const char *pattern; /* for the text from the first line that is no comment */
    const char *message;
};

static const struct sign strong_signs[] = {
    {"^goroutine profile: total [0-9]+\r?\n", LEGACY("a goroutine profile")},
    {"^threadcreate profile: total [0-9]+\r?\n", OF_GO("a profile of threads")},
};

static const struct sign weak_signs[] = {
    {"^heap profile:[^\n]*@ growth", LEGACY("a profile of heap growth")},
    {"^(heap profile:|--- heapz)", LEGACY("a heap profile")},
    {"^--- (contention|mutex)", LEGACY("a contention profile")},
    {"^--- threadz", LEGACY("a profile of threads")},
    {"^goroutine [0-9]+ [^\n]*\\[", OF_GO("a list of goroutines")},
    {"^(\\{[\"\r\n]|<\\?xml|<!DOC)",
     "sprof reads no JSON, SVG or HTML; name the profile that it was made from"},
};

/* For the caller to free. */
static char *text_after_comments(struct cursor start)
{
    for (const uint8_t *end; start.left && (start.at[0] == '#' || start.at[0] == '\n') &&
                             (end = memchr(start.at, '\n', start.left));)
        cursor_take(&start, (size_t)(end - start.at) + 1);
    return xstrndup((const char *)start.at, MIN(start.left, (size_t)LONGEST_START));
}

bool start_matches(struct cursor start, const char *expression)
{
    AUTO_FREE char *text = text_after_comments(start);
    regex_t pattern;
    if (regcomp(&pattern, expression, REG_EXTENDED | REG_NOSUB))
        out_of_memory();
    const bool matches = regexec(&pattern, text, 0, NULL, 0) == 0;
    regfree(&pattern);
    return matches;
}

static struct error *first_shown(const struct sign *signs, size_t count, struct cursor start)
{
    for (const struct sign *sign = signs; sign < signs + count; sign++)
        if (start_matches(start, sign->pattern))
            return error_new("%s", sign->message);
    return NULL;
}

/* Its first words are 0, 3 and 0, in the size that the program's pointers have. */
static bool is_of_gperftools(struct cursor start)
{
    static const uint64_t wide[] = {0, 3, 0};
    static const uint32_t narrow[] = {0, 3, 0};
    return start.left >= sizeof wide && (memcmp(start.at, wide, sizeof wide) == 0 ||
                                         memcmp(start.at, narrow, sizeof narrow) == 0);
}

struct error *refuse_unread_format(struct cursor start)
{
    return is_of_gperftools(start) ? error_new(LEGACY("a CPU profile of gperftools"))
                                   : first_shown(strong_signs, ARRAY_SIZE(strong_signs), start);
}

struct error *explain_unread_text(struct cursor start)
{
    return first_shown(weak_signs, ARRAY_SIZE(weak_signs), start);
}
