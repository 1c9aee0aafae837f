#include "report/resolve/script/roles.h"

#include "format/base/text.h"

void interpreter_roles_init(struct interpreter_roles *roles, struct module *module)
{
    *roles = (struct interpreter_roles){0};
    struct runtime_image images[RUNTIME_COUNT];
    const size_t count = runtimes_in(module_binary(module), images);
    for (size_t i = 0; i < count && !roles->runtime; i++)
        if (images[i].runtime->plumbing)
            roles->runtime = images[i].runtime;
    if (roles->runtime && roles->runtime->list_builtins)
        roles->runtime->list_builtins(&roles->methods, module_binary(module),
                                      module_unwind_ranges(module));
}

void interpreter_roles_deinit(struct interpreter_roles *roles)
{
    symtab_deinit(&roles->methods);
}

void name_builtin(const struct interpreter_roles *roles, uint64_t elf_address, bool bare,
                  struct source_frame *frame)
{
    const struct symbol *method = frame->unnamed ? symtab_find(&roles->methods, elf_address) : NULL;
    if (method && method->name[0]) {
        const char *dot = bare ? strrchr(method->name, '.') : NULL;
        frame->name = dot ? dot + 1 : method->name;
        frame->unnamed = false;
    }
}

uint64_t loop_behind_trampolines(const struct elf_file *file)
{
    struct runtime_image images[RUNTIME_COUNT];
    const size_t count = runtimes_in(file, images);
    for (size_t i = 0; i < count; i++)
        if (images[i].runtime->is_trampoline)
            return images[i].eval_loop;
    return 0;
}

enum function_role role_of(const struct interpreter_roles *roles, uint64_t elf_address,
                           const struct source_frame *frame, bool is_inlined)
{
    const struct runtime *runtime = roles->runtime;
    if (!runtime)
        return ROLE_NONE;
    if (frame->unnamed)
        return ROLE_PLUMBING;
    if (text_starts_with_any(frame->name, runtime->work))
        return ROLE_WORK;
    if (text_starts_with_any(frame->name, runtime->plumbing))
        return ROLE_PLUMBING;
    if (runtime->is_work_otherwise)
        return is_inlined ? ROLE_HELPER : ROLE_WORK;
    const bool is_builtin =
        symtab_find(&roles->methods, elf_address) ||
        (runtime->builtin_suffix && text_ends_with(frame->name, runtime->builtin_suffix));
    return is_builtin && !is_inlined ? ROLE_WORK : ROLE_HELPER;
}
