/* Warnings of options that had no effect, in the view that was shown or on the profiles read. */
#pragma once

#include "cli/options/reading.h"

/* Call it when the view has been shown, as the terminal UI would cover what it says. */
void warn_of_idle_reading(const struct reading *reading);
