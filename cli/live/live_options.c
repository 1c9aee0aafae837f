#include "cli/live/live_options.h"

#include "cli/options/values.h"
#include "format/base/clock.h"
#include "format/profile/events.h"
#include "format/profile/source_values.h"

struct error *parse_window(const char *text, uint64_t *window)
{
    TRY(parse_duration(text, window));
    return *window < 100 * MILLISECOND || *window > 1800 * SECOND
               ? error_new("a window lasts from 100ms to 30m")
               : NULL;
}

/* There is no profile yet, so the value is looked for in an empty one of the same sources. */
static struct error *check_value(const struct session_options *session, const char *value)
{
    const struct source_list sources = sources_wanted(&session->sampling);
    AUTO_PROFILE struct profile model;
    profile_init(&model, false);
    profile_add_sources(&model, &sources);
    model.origin.event_name = profile_string(&model, sources.items[0].name);
    if (profile_find_event(&model, value, &model.default_value))
        return NULL;
    if (profile_has_several_events(&model) || profile_has_heap(&model))
        return choose_value(&model, value);
    return profile_times_cpu(&model)
               ? error_new("--value takes cpu, or with --wall also wait or wall")
               : error_new("with this event, --value takes %s or samples", sources.items[0].name);
}

struct error *live_finish(struct session_options *session, const struct reading *reading,
                          char *const *command)
{
    TRY(sampling_finish(session, command));
    if (!reading->quiet)
        sampling_warn_of_idle_options(session);
    return reading->value ? check_value(session, reading->value) : NULL;
}
