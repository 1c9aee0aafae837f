/* What some options need, of the view or of the profile, to have an effect. */
#pragma once

#include "report/query/selection.h"

enum option_effect {
    SHOWS_BY_LINE = 1 << 0,
    SHOWS_SOURCE = 1 << 1,
    SHOWS_OWN_CODE = 1 << 2,
    SHOWS_GROUPS = 1 << 3,
    SHOWN_BY_GRAPHS = SHOWS_BY_LINE | SHOWS_OWN_CODE | SHOWS_GROUPS,
    SHOWN_BY_THE_UI = SHOWS_SOURCE | SHOWS_OWN_CODE | SHOWS_GROUPS,
    EFFECT_HIDES = 1 << 4,
    EFFECT_IGNORES = 1 << 5,
    EFFECT_FINDS_OWN = 1 << 6,
    EFFECT_HAS_WAITS = 1 << 7,
};

/* Those that a profile gives, before anything is selected from it. */
unsigned effects_on_profile(const struct selection *selection, const struct profile *whole);
