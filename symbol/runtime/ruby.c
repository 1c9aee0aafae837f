/* CRuby. */
#include "symbol/elf/elf_lookup.h"
#include "symbol/runtime/runtime.h"

static const char *const work[] = {"garbage_collect",   "gc_start",          "gc_continue",
                                   "gc_marks_continue", "gc_sweep_continue", NULL};
static const char *const plumbing[] = {"rb_",
                                       "ruby_",
                                       "vm_",
                                       "thread_start_func",
                                       "call_thread_start_func",
                                       "thread_do_start",
                                       "nt_start",
                                       "co_start",
                                       "fiber_entry",
                                       NULL};

static bool detect(const struct elf_file *file, struct runtime_image *ruby)
{
    /* A program that only refers to the version may hold a copy of it, but has no such function. */
    const struct elf_section *data = elf_file_section(file, ".data");
    if (!data || !elf_symbol_address(file, "ruby_run_node"))
        return false;
    const uint64_t version_address = elf_symbol_address(file, "ruby_api_version");
    struct cursor version = elf_file_bytes_at(file, version_address);
    ruby->major = version_address ? cursor_u32(&version) : 0;
    ruby->minor = version_address ? cursor_u32(&version) : 0;
    ruby->state = elf_symbol_address(file, "ruby_current_vm_ptr");
    ruby->data_start = data->header.sh_addr;
    ruby->data_size = data->header.sh_size;
    return true;
}

const struct runtime ruby_runtime = {
    .id = RUNTIME_RUBY,
    .name = "Ruby",
    .detect = detect,
    .own_heap = "keeps small objects in pages of its own, which count under '--value mapped'; the "
                "other values have what strings, arrays and the like allocate beyond that",
    .work = work,
    .plumbing = plumbing,
    .waits_in = (const char *const[]){"rb_native_", NULL},
};
