#include "symbol/runtime/runtime.h"

#include <ctype.h>

#include "symbol/elf/elf_lookup.h"

static struct cursor section_data(const struct elf_file *file, const char *name)
{
    const struct elf_section *section = elf_file_section(file, name);
    return section ? section->data : (struct cursor){0};
}

/* Before Py_Version, the tag of compiled files, as in "cpython-310", tells the version. */
static void find_version_tag(const struct elf_file *file, struct interpreter *python)
{
    static const char tag[] = "cpython-3";
    struct cursor rest = section_data(file, ".rodata");
    for (const uint8_t *found;
         rest.left && (found = memmem(rest.at, rest.left, tag, strlen(tag)));) {
        cursor_take(&rest, (size_t)(found - rest.at) + strlen(tag));
        const uint8_t first = cursor_u8(&rest), second = cursor_u8(&rest);
        if (isdigit(first)) {
            python->major = 3;
            python->minor =
                isdigit(second) ? 10U * (first - '0') + (second - '0') : first - 0U - '0';
            return;
        }
    }
}

static bool find_python(const struct elf_file *file, struct interpreter *python)
{
    enum {
        RELEASE_CANDIDATE = 0xc
    };
    const struct elf_section *runtime = elf_file_section(file, ".PyRuntime");
    if (!runtime && !elf_symbol_address(file, "PyEval_EvalFrameEx"))
        return false;
    python->kind = INTERPRETER_PYTHON;
    python->state = runtime ? runtime->header.sh_addr : elf_symbol_address(file, "_PyRuntime");
    python->eval_loop = elf_symbol_address(file, "_PyEval_EvalFrameDefault");
    const uint64_t version_address = elf_symbol_address(file, "Py_Version");
    struct cursor bytes = elf_file_bytes_at(file, version_address);
    const uint32_t version = version_address ? cursor_u32(&bytes) : 0;
    python->major = version >> 24;
    python->minor = version >> 16 & 0xff;
    python->is_preview = version && (version >> 4 & 0xf) < RELEASE_CANDIDATE;
    if (!version)
        find_version_tag(file, python);
    return true;
}

static bool find_ruby(const struct elf_file *file, struct interpreter *ruby)
{
    /* A program that only refers to the version may hold a copy of it, but has no such function. */
    if (!elf_symbol_address(file, "ruby_run_node"))
        return false;
    const uint64_t version_address = elf_symbol_address(file, "ruby_api_version");
    struct cursor version = elf_file_bytes_at(file, version_address);
    ruby->kind = INTERPRETER_RUBY;
    ruby->major = version_address ? cursor_u32(&version) : 0;
    ruby->minor = version_address ? cursor_u32(&version) : 0;
    ruby->state = elf_symbol_address(file, "ruby_current_vm_ptr");
    return true;
}

struct interpreter interpreter_in(const struct elf_file *file)
{
    struct interpreter found = {0};
    const struct elf_section *data = elf_file_section(file, ".data");
    if (data && (find_python(file, &found) || find_ruby(file, &found))) {
        found.data_start = data->header.sh_addr;
        found.data_size = data->header.sh_size;
    }
    return found;
}
