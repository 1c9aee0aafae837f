#include "cli/options/effects.h"

#include "report/query/mine/packages.h"

static bool has_own_function(const struct profile *profile)
{
    AUTO_PACKAGES struct packages packages;
    packages_init(&packages, profile);
    for (size_t i = 1; i < profile->functions.count; i++)
        if (packages.is_own[i])
            return true;
    return false;
}

unsigned effects_on_profile(const struct selection *selection, const struct profile *whole)
{
    return (selection->hide && some_frame_matches(whole, selection->hide) ? EFFECT_HIDES : 0) |
           (selection->ignore && some_frame_matches(whole, selection->ignore) ? EFFECT_IGNORES
                                                                              : 0) |
           (whole->own_code->count && has_own_function(whole) ? EFFECT_FINDS_OWN : 0) |
           (profile_has_waits(whole) ? EFFECT_HAS_WAITS : 0) |
           (selection->is_mine ? SHOWS_OWN_CODE : 0);
}
