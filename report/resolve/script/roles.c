#include "report/resolve/script/roles.h"

#include "format/base/text.h"
#include "symbol/runtime/python_methods.h"

/* Each list holds the beginnings of names. */
static const char *const python_work[] = {"gc_collect_main", "collect_with_callback",
                                          "_PyGC_Collect", "take_gil", NULL};
static const char *const python_plumbing[] = {"Py",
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
static const char *const ruby_work[] = {"garbage_collect",   "gc_start",          "gc_continue",
                                        "gc_marks_continue", "gc_sweep_continue", NULL};
static const char *const ruby_plumbing[] = {"rb_",
                                            "ruby_",
                                            "vm_",
                                            "thread_start_func",
                                            "call_thread_start_func",
                                            "thread_do_start",
                                            "nt_start",
                                            "co_start",
                                            "fiber_entry",
                                            NULL};

void interpreter_roles_init(struct interpreter_roles *roles, struct module *module)
{
    *roles = (struct interpreter_roles){.kind = interpreter_in(module_binary(module)).kind};
    if (roles->kind == INTERPRETER_PYTHON)
        python_methods_load(&roles->methods, module_binary(module), module_unwind_ranges(module));
}

void interpreter_roles_deinit(struct interpreter_roles *roles)
{
    symtab_deinit(&roles->methods);
}

void name_builtin(const struct interpreter_roles *roles, uint64_t elf_address,
                  struct source_frame *frame)
{
    const struct symbol *method = frame->unnamed ? symtab_find(&roles->methods, elf_address) : NULL;
    if (method && method->name[0]) {
        frame->name = method->name;
        frame->unnamed = false;
    }
}

static bool starts_with_any(const char *name, const char *const *beginnings)
{
    while (*beginnings && !text_starts_with(name, *beginnings))
        beginnings++;
    return *beginnings;
}

enum function_role role_of(const struct interpreter_roles *roles, uint64_t elf_address,
                           const struct source_frame *frame, bool is_inlined)
{
    const bool is_python = roles->kind == INTERPRETER_PYTHON;
    if (roles->kind == INTERPRETER_NONE)
        return ROLE_NONE;
    if (frame->unnamed)
        return ROLE_PLUMBING;
    if (starts_with_any(frame->name, is_python ? python_work : ruby_work))
        return ROLE_WORK;
    if (starts_with_any(frame->name, is_python ? python_plumbing : ruby_plumbing))
        return ROLE_PLUMBING;
    /* A built-in function's wrapper, which is what the table lists, may leave by a tail call. */
    const bool is_builtin =
        !is_inlined && is_python &&
        (symtab_find(&roles->methods, elf_address) || text_ends_with(frame->name, "_impl"));
    return is_builtin ? ROLE_WORK : ROLE_HELPER;
}
