#include "format/event/event.h"

#include "format/base/alloc.h"

struct error *event_send_note(struct event_sink *sink, uint64_t time, const char *format, ...)
{
    AUTO_FREE char *text = FORMAT_ARGUMENTS(format);
    return event_send(sink, &(struct event){.kind = EVENT_NOTE, .time = time, .text = text});
}
