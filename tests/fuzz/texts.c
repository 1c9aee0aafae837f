/* The lesser texts that sprof reads: Python source, the kernel's symbols and a process's maps. */
#include "record/proc/memory.h"
#include "record/proc/memory_map.h"
#include "report/resolve/script/python_scopes.h"
#include "symbol/kallsyms.h"
#include "tests/fuzz/fuzz.h"

static void read_as_python(const char *text)
{
    struct python_scopes *scopes = python_scopes_parse(text);
    for (uint32_t line = 0; line < 12; line++)
        free(python_scopes_qualify(scopes, line % 2 ? "<lambda>" : "f", line / 2));
    python_scopes_destroy(scopes);
}

static void read_as_kernel_symbols(struct cursor input)
{
    CLEANUP(kallsyms_deinit) struct kallsyms list = {0};
    kallsyms_parse(&list, input);
    struct kernel_symbol symbol;
    for (uint64_t offset = 0; offset < 0x400; offset += 0x100)
        if (kallsyms_find(&list, UINT64_C(0xffffffff81000000) + offset, &symbol))
            touch_text(symbol.name);
}

void fuzz_texts(struct cursor input)
{
    CLEANUP(memory_map_deinit) struct memory_map map = {0};
    buf_add(&map.text, input.at, input.left);
    read_as_python(buf_text(&map.text));
    read_as_kernel_symbols(input);
    memory_map_parse(&map);
    VEC_FOR (area, &map.areas)
        touch_text(area->name);
}
