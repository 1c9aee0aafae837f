/* The lesser texts that sprof reads: source, Java's names, labels, kernel symbols and maps. */
#include "record/proc/memory.h"
#include "record/proc/memory_map.h"
#include "record/runtime/hotspot/java_names.h"
#include "record/runtime/otel/process_context.h"
#include "record/runtime/otel/thread_context.h"
#include "record/runtime/v8/js_source.h"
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

static void read_as_javascript(struct cursor input)
{
    AUTO_VEC u32_vec lines = {0};
    AUTO_VEC js_method_vec methods = {0};
    for (size_t width = 1; width <= 2; width++) {
        const struct js_text text = {input.at, input.left / width, width};
        methods.count = 0;
        js_find_lines(text, &lines);
        js_find_methods(text, &methods);
        VEC_FOR (method, &methods)
            if (method->class_start + method->class_length > text.length)
                abort();
    }
}

static void read_as_java_name(const char *text)
{
    AUTO_BUF struct buf name = {0};
    java_add_class(&name, text);
    java_add_parameters(&name, text);
    java_add_path(&name, text, "A.java");
}

static void read_as_kernel_symbols(struct cursor input)
{
    CLEANUP(kallsyms_deinit) struct kallsyms list = {0};
    buf_add(&list.fresh, input.at, input.left);
    kallsyms_parse(&list);
    struct kernel_symbol symbol;
    for (uint64_t offset = 0; offset < 0x400; offset += 0x100)
        if (kallsyms_find(&list, UINT64_C(0xffffffff81000000) + offset, &symbol))
            touch_text(symbol.name);
}

static void read_as_labels(struct cursor input)
{
    AUTO_BUF struct buf keys = {0};
    otel_parse_keys(input, &keys);
    CLEANUP(script_walk_deinit) struct script_walk walk = {0};
    otel_add_attributes(&walk, input, cursor_over(keys.bytes, keys.size));
}

void fuzz_texts(struct cursor input)
{
    CLEANUP(memory_map_deinit) struct memory_map map = {0};
    buf_add(&map.text, input.at, input.left);
    read_as_python(buf_text(&map.text));
    read_as_java_name(buf_text(&map.text));
    read_as_javascript(input);
    read_as_labels(input);
    read_as_kernel_symbols(input);
    memory_map_parse(&map);
    VEC_FOR (area, &map.areas)
        touch_text(area->name);
}
