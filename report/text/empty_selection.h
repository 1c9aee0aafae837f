/* What to tell someone whose selection has kept nothing. */
#pragma once

#include "report/query/selection.h"

/* Notes in `empty` what `whole` has of each kind that the selection chooses among. */
void note_what_there_is(struct profile *empty, const struct profile *whole,
                        const struct selection *selection);
