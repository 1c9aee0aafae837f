#include "format/base/spelling.h"

#include <ctype.h>
#include <string.h>

#include "format/base/alloc.h"
#include "format/base/text.h"

static bool same_letter(char a, char b)
{
    return tolower((unsigned char)a) == tolower((unsigned char)b);
}

size_t edit_distance(const char *a, const char *b, size_t limit)
{
    const size_t a_length = strlen(a), b_length = strlen(b), width = b_length + 1;
    if (MAX(a_length, b_length) - MIN(a_length, b_length) >= limit)
        return limit;
    AUTO_FREE size_t *rows = NEW_ARRAY(size_t, 3 * width);
    for (size_t i = 0; i <= a_length; i++) {
        size_t *row = rows + i % 3 * width;
        const size_t *above = rows + (i + 2) % 3 * width, *two_above = rows + (i + 1) % 3 * width;
        /* Further from the diagonal, every cell is over the limit. */
        const size_t first = i - MIN(i, limit), last = MIN(b_length, i + MIN(limit, b_length));
        for (size_t j = first; j <= last; j++) {
            if (j + limit == i || j == i + limit) {
                row[j] = limit;
                continue;
            }
            if (i == 0 || j == 0) {
                row[j] = i + j;
                continue;
            }
            const size_t by_gap = MIN(above[j], row[j - 1]) + 1;
            const size_t by_change = above[j - 1] + !same_letter(a[i - 1], b[j - 1]);
            row[j] = MIN(by_gap, by_change);
            if (i > 1 && j > 1 && same_letter(a[i - 1], b[j - 2]) &&
                same_letter(a[i - 2], b[j - 1]))
                row[j] = MIN(row[j], two_above[j - 2] + 1);
        }
    }
    return MIN(rows[a_length % 3 * width + b_length], limit);
}

struct spelling spelling_begin(const char *typed)
{
    return (struct spelling){.typed = typed,
                             .distance = strlen(typed) < 3   ? 1
                                         : strlen(typed) < 6 ? 2
                                                             : 3};
}

void spelling_consider(struct spelling *spelling, const char *candidate)
{
    const bool abbreviated =
        strlen(spelling->typed) >= 3 && text_starts_with(candidate, spelling->typed);
    const size_t distance =
        abbreviated ? 1 : edit_distance(spelling->typed, candidate, spelling->distance);
    if (distance < spelling->distance) {
        spelling->distance = distance;
        spelling->best = candidate;
    }
}
