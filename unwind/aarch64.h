/* Unwinding on arm64. */
#pragma once

#include "unwind/cpu.h"

extern const struct unwind_cpu unwind_aarch64;
