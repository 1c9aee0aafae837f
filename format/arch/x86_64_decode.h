/* Just enough of x86-64 to tell each instruction's length, and what it does to the stack. */
#pragma once

#include "format/arch/x86_64.h"

/* False if the bytes are no instruction, or run out. */
bool x86_64_decode(struct cursor code, struct instruction *instruction);
