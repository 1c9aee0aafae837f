/* The lines of a text file, as tools and people save it. */
#pragma once

#include "format/base/input.h"

#define MAX_LINE_LENGTH (64 * MIB)
#define BLANKS " \t\v\f"

enum encoding {
    UTF8,
    UTF16_LITTLE, /* as PowerShell redirects */
    UTF16_BIG,
};

struct text_lines {
    struct input *input;
    enum encoding encoding;
    struct buf line;
    bool after_return;
};

/* Whether a file that begins so is text. */
bool text_may_begin(struct cursor start);

/* Appends the start of such a file as ASCII with LF, to tell its format by. */
void text_add_start(struct buf *out, struct cursor start);

void text_lines_init(struct text_lines *lines, struct input *input);
void text_lines_deinit(struct text_lines *lines);

/* A line ends in LF, CR LF or CR. False at the end of the input. */
bool text_lines_next(struct text_lines *reader);

/* The present line, which the caller may change. */
MUST_CHECK struct error *text_lines_take(struct text_lines *lines, char **line);

char *trim_blanks(char *text);
