#include "cli/live/live_options.h"

#include "cli/options/values.h"
#include "format/base/clock.h"
#include "format/base/text.h"

struct error *parse_window(const char *text, uint64_t *window)
{
    TRY(parse_duration(text, window));
    return *window < 100 * MILLISECOND || *window > 1800 * SECOND
               ? error_new("a window lasts from 100ms to 30m")
               : NULL;
}

struct error *live_finish(struct session_options *session, const struct reading *reading,
                          char *const *command)
{
    static const char *const always[] = {"samples", "cpu"}, *const with_wall[] = {"wall", "wait"};
    const char *value = reading->value;
    if (value && !text_is_among(value, always, ARRAY_SIZE(always)) &&
        strcmp(value, session->sampling.event_name) != 0 &&
        !(session->sampling.wall && text_is_among(value, with_wall, ARRAY_SIZE(with_wall))))
        return error_new("--value takes cpu, or with --wall also wait or wall");
    return sampling_finish(session, command);
}
