/* Which CPU this build records, if any. -DNO_NATIVE_CPU builds as for one that has no row. */
#pragma once

#if defined(NO_NATIVE_CPU) || !defined(__LP64__)
#define NATIVE_NONE
#elif defined(__x86_64__)
#define NATIVE_X86_64
#elif defined(__AARCH64EL__)
#define NATIVE_AARCH64
#else
#define NATIVE_NONE
#endif
