#include "cli/options/idle_options.h"

#include "cli/output/messages.h"

void warn_of_idle_reading(const struct reading *reading)
{
    const struct selection *selection = &reading->selection;
    const struct {
        bool is_given;
        enum option_effect effect;
        const char *warning;
    } options[] = {
        {selection->hide, EFFECT_HIDES, "--hide has no effect: no frame matches it"},
        {selection->ignore, EFFECT_IGNORES, "--ignore has no effect: no frame matches it"},
        {reading->own_code.count, EFFECT_FINDS_OWN, "--own matches no function or file"},
        {selection->keeps_idle, EFFECT_HAS_WAITS,
         "--idle has no effect on a profile without waiting time; record with --wall"},
        {reading->own_code.count, SHOWS_OWN_CODE, "--own has no effect here without --mine"},
        {reading->lines, SHOWS_BY_LINE, "--lines has no effect on this view"},
        {selection->grouping, SHOWS_GROUPS, "--group-by has no effect on this view"},
        {reading->listing.source_dirs.count, SHOWS_SOURCE,
         "--source-dir has no effect on a view that shows no source"},
    };
    for (size_t i = 0; i < ARRAY_SIZE(options) && reading->effects && !reading->quiet; i++)
        if (options[i].is_given && !(reading->effects & options[i].effect))
            say("%s", options[i].warning);
}
