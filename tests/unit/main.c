#include "tests/unit/unit.h"

extern const struct CMUnitTest __start_unit_tests[], __stop_unit_tests[];

int main(int argc, char **argv)
{
    if (argc > 1)
        cmocka_set_test_filter(argv[1]);
    const size_t count =
        ((uintptr_t)__stop_unit_tests - (uintptr_t)__start_unit_tests) / sizeof(struct CMUnitTest);
    return _cmocka_run_group_tests("sprof", __start_unit_tests, count, NULL, NULL) != 0;
}
