#include "report/text/quality/findings.h"

char *printable(const char *raw)
{
    struct buf text = {0};
    text_add_printable(&text, raw);
    return buf_take_text(&text);
}

void add_finding(struct quality_text *text, const char *format, ...)
{
    AUTO_FREE char *raw = FORMAT_ARGUMENTS(format);
    VEC_PUSH(&text->findings, printable(raw));
}
