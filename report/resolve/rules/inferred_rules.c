#include "report/resolve/rules/inferred_rules.h"

#include "format/base/path.h"
#include "format/base/text.h"
#include "unwind/cpu.h"
#include "unwind/flow.h"

/* How far around an address its function's code is sought, when nothing tells its extent. */
#define UNBOUNDED_REACH (64 * KIB)

#define MAX_RUNTIME_FRAME (INT32_MAX - 16)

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

static const struct unwind_rule *rule_above_pushed_return(const struct module_code *code,
                                                          const struct runtime_frame *frame,
                                                          bool is_at_call)
{
    const struct unwind_rule *by_fp = unwind_cpu_for(code->arch)->frame_pointer_rule;
    if (frame->writes_sp && frame->size > 0 && !is_at_call)
        return by_fp;
    struct frame_shape shape = {.size = (int32_t)frame->size + code->arch->call_push_size,
                                .size_is_exact = true,
                                .return_register = NO_REGISTER,
                                .return_offset = -code->arch->call_push_size};
    /* By its first call, a function that has a frame has set up the frame pointer. */
    if (frame->size > 0 && is_at_call) {
        shape.cfa_above_fp = frame->writes_sp ? by_fp->cfa.offset : 0;
        shape.saved_mask = REGISTER_BIT(code->arch->fp);
        shape.saved[code->arch->fp] = -by_fp->cfa.offset;
    }
    return rule_from_shape(code, &shape, frame->writes_sp && !shape.saved_mask);
}

/* The handler has pushed the link register, in 16 bytes, and put the interrupted place there. */
static const struct unwind_rule *rule_for_injected_call(const struct module_code *code,
                                                        int32_t size)
{
    const struct arch *arch = code->arch;
    union rule_draft draft = {
        .rule = {.signal_frame = true, .cfa = {.base = arch->sp, .offset = size + 16}}};
    rule_add(&draft.rule, (struct recipe){.target = arch->pc,
                                          .base = size ? arch->sp : arch->return_column,
                                          .load = size != 0});
    rule_add_saved(&draft.rule, arch->return_column, -16);
    return rule_keep(&draft.rule, code->arena);
}

/* False unless the instructions agree with the runtime's table. */
static bool follow_instructions(const struct module_code *code, const struct runtime_frame *frame,
                                uint64_t pc, struct frame_shape *shape)
{
    const struct symbol function = {.start = frame->function, .end = frame->function_end};
    if (!flow_frame_since_entry(code->arch, function_bytes(code, &function), pc - function.start,
                                shape))
        return false;
    if (!shape->size_is_exact)
        return frame->writes_sp && shape->cfa_above_fp;
    shape->cfa_above_fp = 0;
    return shape->size == frame->size;
}

/* The register that the link register was last moved to before `pc`, or else that one itself. */
static uint8_t copy_of_link(const struct module_code *code, const struct runtime_frame *frame,
                            uint64_t pc)
{
    enum {
        REACH = 128
    };
    const struct arch *arch = code->arch;
    struct instruction each;
    for (uint64_t back = arch->instruction_alignment;
         back <= MIN(pc - frame->function, (uint64_t)REACH); back += arch->instruction_alignment)
        if (arch->decode(elf_file_bytes_at(code->binary, pc - back), &each) &&
            each.effect == EFFECT_COPY_LINK)
            return each.reg;
    return arch->return_column;
}

/*
 * The return address lies at the stack pointer, and the frame pointer just below that. Without a
 * frame it is in the link register, or in another one during the call that grows the stack.
 */
static const struct unwind_rule *rule_with_link_register(const struct module_code *code,
                                                         const struct runtime_frame *frame,
                                                         uint64_t pc, bool is_at_call)
{
    const struct arch *arch = code->arch;
    const int32_t size = (int32_t)frame->size;
    if (frame->is_injected && (size || !is_at_call))
        return rule_for_injected_call(code, size);
    struct frame_shape shape;
    if (frame->is_assembly && follow_instructions(code, frame, pc, &shape))
        return rule_from_shape(code, &shape, false);
    shape = (struct frame_shape){.size = size,
                                 .size_is_exact = true,
                                 .return_register = size ? NO_REGISTER : arch->return_column,
                                 .return_offset = -size};
    if (size && is_at_call) {
        shape.saved_mask = REGISTER_BIT(arch->fp);
        shape.saved[arch->fp] = -size - 8;
    } else if (is_at_call) {
        shape.return_register = copy_of_link(code, frame, pc);
    }
    return rule_from_shape(code, &shape, frame->writes_sp);
}

const struct unwind_rule *runtime_rule(const struct module_code *code, uint64_t pc, uint64_t inside)
{
    struct runtime_frame frame;
    if (!code->frame_owner || !code->frame_owner->frame_at(code->module, inside, &frame))
        return NULL;
    if (frame.is_outermost)
        return &outermost_rule;
    if (frame.size < 0 || frame.size > MAX_RUNTIME_FRAME)
        return NULL;
    if (!arch_has_link_register(code->arch))
        return rule_above_pushed_return(code, &frame, pc != inside);
    return rule_with_link_register(code, &frame, pc, pc != inside);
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

/* The first entry of such a PLT has no name, and pushes two words on its way to the loader. */
static bool shape_in_first_stub(const struct module_code *code, uint64_t pc,
                                struct frame_shape *shape)
{
    enum {
        FIRST_STUB_SIZE = 32
    };
    const struct elf_section *plt =
        arch_has_link_register(code->arch) ? elf_file_section(code->binary, ".plt") : NULL;
    return plt && pc - plt->header.sh_addr < FIRST_STUB_SIZE &&
           flow_frame_since_entry(code->arch, plt->data, pc - plt->header.sh_addr, shape);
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
    if (!function && shape_in_first_stub(code, pc, &shape))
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

const struct unwind_rule *link_register_rule(const struct module_code *code,
                                             const struct symbol *function, uint64_t pc)
{
    const struct cursor bytes = function_bytes(code, function);
    struct frame_shape shape;
    /* The first test is the cheap one. */
    return flow_may_leave_by_link(code->arch, bytes, pc - function->start) &&
                   flow_frame_since_entry(code->arch, bytes, pc - function->start, &shape) &&
                   shape.size_is_exact && shape.return_register == code->arch->return_column
               ? rule_from_shape(code, &shape, false)
               : NULL;
}
