/* The row for x86-64. For cpu_table.c alone. */
#pragma once

#include "unwind/cpu.h"

extern const struct unwind_cpu unwind_x86_64;
