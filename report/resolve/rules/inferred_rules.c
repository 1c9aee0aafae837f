#include "report/resolve/rules/inferred_rules.h"

#include "format/base/path.h"
#include "format/base/text.h"
#include "unwind/cpu.h"
#include "unwind/flow.h"

/* How far around an address its function's code is sought, when nothing tells its extent. */
#define UNBOUNDED_REACH (64 * KIB)

static const struct unwind_rule *rule_from_shape(const struct module_code *code,
                                                 const struct frame_shape *shape, bool guessed)
{
    const struct arch *arch = code->arch;
    if (!shape->cfa_above_fp && !shape->size_is_exact)
        return NULL;
    union rule_draft draft = {.rule.guessed = guessed};
    draft.rule.cfa = shape->cfa_above_fp
                         ? (struct recipe){.base = arch->fp, .offset = shape->cfa_above_fp}
                         : (struct recipe){.base = arch->sp, .offset = shape->size};
    if (shape->return_register != NO_REGISTER)
        rule_add(&draft.rule, (struct recipe){.target = arch->pc, .base = shape->return_register});
    else
        rule_add_saved(&draft.rule, arch->pc, shape->return_offset);
    for (uint8_t reg = 0; reg < arch->register_count; reg++)
        if (shape->saved_mask >> reg & 1)
            rule_add_saved(&draft.rule, reg, shape->saved[reg]);
    return rule_keep(&draft.rule, code->arena);
}

const struct unwind_rule *runtime_rule(const struct module_code *code, uint64_t elf_address,
                                       bool is_at_call)
{
    struct runtime_frame frame;
    if (!code->frame_owner || !code->frame_owner->frame_at(code->module, elf_address, &frame))
        return NULL;
    if (frame.is_outermost)
        return &outermost_rule;
    if (frame.size < 0 || frame.size > INT32_MAX - code->arch->call_push_size)
        return NULL;
    const struct unwind_rule *by_fp = unwind_cpu_for(code->arch)->frame_pointer_rule;
    if (frame.writes_sp && frame.size > 0 && !is_at_call)
        return by_fp;
    struct frame_shape shape = {.size = (int32_t)frame.size + code->arch->call_push_size,
                                .size_is_exact = true,
                                .return_register = NO_REGISTER,
                                .return_offset = -code->arch->call_push_size};
    /* By its first call, a function that has a frame has set up the frame pointer. */
    if (frame.size > 0 && is_at_call) {
        shape.cfa_above_fp = frame.writes_sp ? by_fp->cfa.offset : 0;
        shape.saved_mask = REGISTER_BIT(code->arch->fp);
        shape.saved[code->arch->fp] = -by_fp->cfa.offset;
    }
    return rule_from_shape(code, &shape, frame.writes_sp && !shape.saved_mask);
}

/* The first instructions of a program or loader have no caller. */
static bool is_start_up_code(const struct module_code *code, uint64_t inside,
                             const struct symbol *function)
{
    enum {
        START_UP_CODE_SIZE = 96
    };
    const uint64_t entry = code->binary->header.e_entry;
    const bool is_library = code->binary->header.e_type == ET_DYN &&
                            !elf_file_section(code->binary, ".interp") &&
                            !text_starts_with(path_base(code->module->path), "ld-") &&
                            strstr(code->module->path, ".so");
    if (!entry || is_library || inside - entry >= START_UP_CODE_SIZE)
        return false;
    if (function)
        return function->start == entry || strcmp(function->name, "_dl_start_user") == 0;
    return symtab_next_start(module_unwind_ranges(code->module), entry) > inside;
}

static bool shape_without_bounds(const struct module_code *code, uint64_t pc,
                                 struct frame_shape *shape)
{
    /* Jumps go backwards too. */
    for (uint64_t before = UNBOUNDED_REACH;; before /= 2) {
        const struct cursor bytes = elf_file_bytes_at(code->binary, pc - before);
        if (bytes.left > before && bytes.at + before == elf_file_bytes_at(code->binary, pc).at)
            return flow_frame_until_return(code->arch, bytes, before, shape);
        if (before == 0)
            return false;
    }
}

/* A thread may be caught anywhere in the code that returns from a signal handler. */
static const struct unwind_rule *rule_inside_signal_return(const struct module_code *code,
                                                           uint64_t pc)
{
    const struct unwind_cpu *cpu = unwind_cpu_for(code->arch);
    const struct unwind_rule *rule = NULL;
    for (size_t back = 0; !rule && back <= cpu->signal_return_size;
         back += code->arch->instruction_alignment)
        rule = cpu->signal_return_rule(elf_file_bytes_at(code->binary, pc - back));
    return rule;
}

/* Where calls push nothing, linkers write no unwind data for stubs, which change nothing. */
static bool is_frameless_stub(const struct module_code *code, const struct symbol *function)
{
    return arch_has_link_register(code->arch) && text_ends_with(function->name, "@plt");
}

const struct unwind_rule *inferred_rule(const struct module_code *code, uint64_t pc,
                                        uint64_t inside)
{
    const struct unwind_cpu *cpu = unwind_cpu_for(code->arch);
    const struct symbol *function = symtab_find(module_symbols(code->module), inside);
    if (is_start_up_code(code, inside, function) ||
        (pc != inside && cpu->ends_thread(elf_file_bytes_at(code->binary, pc))))
        return &outermost_rule;

    const struct unwind_rule *rule = pc == inside && !(function && function->start == pc)
                                         ? rule_inside_signal_return(code, pc)
                                         : NULL;
    if (rule)
        return rule;

    struct frame_shape shape = {.size_is_exact = true,
                                .return_register = code->arch->return_column};
    if (function && is_frameless_stub(code, function))
        return rule_from_shape(code, &shape, false);
    if (!function)
        return shape_without_bounds(code, pc, &shape) ? rule_from_shape(code, &shape, true) : NULL;
    const struct cursor bytes = function_bytes(code, function);
    if (!strstr(function->name, ".cold") &&
        flow_frame_since_entry(code->arch, bytes, pc - function->start, &shape))
        rule = rule_from_shape(code, &shape, true);
    if (!rule && flow_frame_until_return(code->arch, bytes, pc - function->start, &shape))
        rule = rule_from_shape(code, &shape, true);
    return rule;
}
