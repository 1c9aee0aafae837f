/* Warnings of options that had no effect, in the view that was shown or on the profiles read. */
#pragma once

#include "cli/options/reading.h"

/* The EFFECT_ bits that the options have on a profile, before anything is selected from it. */
unsigned effects_on_profile(const struct reading *reading, const struct profile *whole);

/* Call it when the view has been shown, as the terminal UI would cover what it says. */
void warn_of_idle_reading(const struct reading *reading);
