/* CPython. */
#include <ctype.h>

#include "format/base/text.h"
#include "symbol/elf/elf_lookup.h"
#include "symbol/runtime/python_greenlet.h"
#include "symbol/runtime/python_methods.h"
#include "symbol/runtime/runtime.h"

static const char *const work[] = {"gc_collect_main", "collect_with_callback", "_PyGC_Collect",
                                   "take_gil", NULL};
static const char *const plumbing[] = {"Py",
                                       "_Py",
                                       "pymain_",
                                       "pyrun_",
                                       "run_mod",
                                       "run_eval_code",
                                       "_TAIL_CALL",
                                       "thread_run",
                                       "t_bootstrap",
                                       "pythread_",
                                       "cfunction_",
                                       "method_",
                                       "slot_",
                                       "vectorcall_",
                                       "object_vacall",
                                       "type_call",
                                       "function_code_",
                                       "call_function",
                                       "gen_send_ex",
                                       "gen_iternext",
                                       "do_call_core",
                                       "callmethod",
                                       NULL};

static struct cursor section_data(const struct elf_file *file, const char *name)
{
    const struct elf_section *section = elf_file_section(file, name);
    return section ? section->data : (struct cursor){0};
}

/* Before Py_Version, the tag of compiled files, as in "cpython-310", tells the version. */
static void find_version_tag(const struct elf_file *file, struct runtime_image *python)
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

static bool detect(const struct elf_file *file, struct runtime_image *python)
{
    enum {
        RELEASE_CANDIDATE = 0xc
    };
    const struct elf_section *runtime = elf_file_section(file, ".PyRuntime");
    if (!elf_file_section(file, ".data") ||
        (!runtime && !elf_symbol_address(file, "PyEval_EvalFrameEx")))
        return false;
    python->state = runtime ? runtime->header.sh_addr : elf_symbol_address(file, "_PyRuntime");
    const Elf64_Sym loop = elf_symbol_named(file, "_PyEval_EvalFrameDefault");
    python->eval_loop = loop.st_value;
    python->eval_loop_size = loop.st_size;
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

/* With -X perf, each function is run through its own, called "py::NAME:FILE". */
static bool is_trampoline(const char *name)
{
    static const char prefix[] = "py::";
    const char *colon = text_starts_with(name, prefix) ? strchr(name + strlen(prefix), ':') : NULL;
    return colon && colon[1] != ':';
}

const struct runtime python_runtime = {
    .id = RUNTIME_PYTHON,
    .name = "Python",
    .detect = detect,
    .work = work,
    .plumbing = plumbing,
    .list_builtins = python_methods_load,
    /* The table lists a built-in function's wrapper, which may leave for this by a tail call. */
    .builtin_suffix = "_impl",
    .is_trampoline = is_trampoline,
    .scheduler_files = (const char *const[]){"/asyncio/", "/uvloop/", "/gevent/", "/greenlet/",
                                             "/eventlet/", NULL},
    .starts_tasks = greenlet_is_in,
    .task_starts_at = greenlet_starts_at,
    .task_switches_at = greenlet_switches_at,
};
