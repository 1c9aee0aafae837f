/* One libFuzzer program for all targets, of which FUZZ_TARGET names one. */
#include <stdio.h>
#include <stdlib.h>

#include "tests/fuzz/fuzz.h"

static const struct {
    const char *name;
    void (*run)(struct cursor input);
} targets[] = {
    {"recording", fuzz_recording},
    {"packed", fuzz_packed},
    {"perf-data", fuzz_file}, /* these four differ in their seeds */
    {"pprof", fuzz_file},
    {"folded", fuzz_file},
    {"perf-script", fuzz_file},
    {"perf-map", fuzz_perf_map},
    {"jitdump", fuzz_jitdump},
    {"go-table", fuzz_go_table},
    {"expression", fuzz_expression},
    {"elf", fuzz_elf},
    {"interpreter", fuzz_interpreter},
    {"python-tasks", fuzz_python_tasks},
    {"goroutines", fuzz_goroutines},
    {"hotspot", fuzz_hotspot},
    {"v8", fuzz_v8},
    {"php", fuzz_php},
    {"heap-channel", fuzz_heap_channel},
    {"texts", fuzz_texts},
};

int LLVMFuzzerTestOneInput(const uint8_t *bytes, size_t size);
int LLVMFuzzerTestOneInput(const uint8_t *bytes, size_t size)
{
    static void (*run)(struct cursor input);
    const char *name = run ? NULL : getenv("FUZZ_TARGET");
    for (size_t i = 0; name && i < ARRAY_SIZE(targets); i++)
        if (strcmp(name, targets[i].name) == 0)
            run = targets[i].run;
    if (!run) {
        fputs("FUZZ_TARGET must name a target\n", stderr);
        abort();
    }
    run(cursor_over(bytes, size));
    return 0;
}
