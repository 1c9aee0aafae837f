/* What to do about code from a JIT, by the runtimes that are shown. For the caller to free. */
#pragma once

#include "report/text/quality/shares.h"

char *jit_advice_on_names(const struct quality_shares *shares);
char *jit_advice_on_stacks(const struct quality_shares *shares);
