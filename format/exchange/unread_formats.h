/* Files that people take for profiles that sprof reads, and what to do with each. */
#pragma once

#include "format/base/cursor.h"
#include "format/base/error.h"

/* How much of a file's start these need. */
#define UNREAD_FORMAT_SIZE (64 * KIB)

/* An error that names the format, or NULL. Some lines of these would pass for folded text. */
MUST_CHECK struct error *refuse_unread_format(struct cursor start);

/* The same by weaker signs, which a name in folded text may show too: for what has failed as that.
 */
MUST_CHECK struct error *explain_unread_text(struct cursor start);

/* Whether an extended regular expression matches the text from its first line that is no comment.
 */
bool start_matches(struct cursor start, const char *expression);
