/* The files in which JITs list their code. */
#include "format/perf/jit_files.h"
#include "tests/fuzz/fuzz.h"

static void add(struct jit_symbol_sink *sink __attribute__((unused)),
                const struct symbol_event *symbol)
{
    touch_text(symbol->name);
}

void fuzz_perf_map(struct cursor input)
{
    if (perf_map_parse(input, &(struct jit_symbol_sink){add}) > input.left)
        abort();
}

/* In two reads, as when the file is still growing. */
void fuzz_jitdump(struct cursor input)
{
    CLEANUP(jitdump_deinit) struct jitdump dump = {0};
    struct jit_symbol_sink sink = {add};
    const uint64_t used = jitdump_parse(&dump, cursor_over(input.at, input.left / 2), &sink);
    jitdump_parse(&dump, cursor_at(input, used), &sink);
}
