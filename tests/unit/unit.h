/* What the unit tests share. */
#pragma once

#include <setjmp.h>
#include <stdarg.h>
#include <stddef.h>
#include <stdint.h>

#include <cmocka.h>

#include "format/base/error.h"

/* Defines a test, which the runner finds in a section of its own. */
#define TEST(name)                                                                                 \
    static void name(void **state);                                                                \
    static const struct CMUnitTest name##_entry                                                    \
        __attribute__((used, section("unit_tests"), aligned(8))) = cmocka_unit_test(name);         \
    static void name(void **state __attribute__((unused)))

#define assert_succeeds(call)                                                                      \
    do {                                                                                           \
        const struct error *error_ = (call);                                                       \
        if (error_)                                                                                \
            fail_msg("%s", error_->message);                                                       \
    } while (0)

/* splitmix64: the same numbers from the same seed, everywhere. */
static inline uint64_t random_next(uint64_t *seed)
{
    uint64_t mixed = *seed += 0x9e3779b97f4a7c15U;
    mixed = (mixed ^ (mixed >> 30)) * 0xbf58476d1ce4e5b9U;
    mixed = (mixed ^ (mixed >> 27)) * 0x94d049bb133111ebU;
    return mixed ^ (mixed >> 31);
}

static inline uint64_t random_below(uint64_t *seed, uint64_t limit)
{
    return limit ? random_next(seed) % limit : 0;
}
