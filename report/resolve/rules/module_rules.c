#include "report/resolve/rules/module_rules.h"

#include "format/base/text.h"
#include "report/resolve/rules/inferred_rules.h"
#include "report/resolve/rules/repairs.h"
#include "symbol/elf/unwind_ranges.h"
#include "unwind/cfi.h"
#include "unwind/cpu.h"
#include "unwind/flow.h"
#include "unwind/simple_cfi.h"

void module_rules_init(struct module_rules *rules, struct module *module, const struct arch *arch,
                       struct arena *arena)
{
    *rules = (struct module_rules){.code = {.module = module,
                                            .binary = module_binary(module),
                                            .frame_owner = runtime_owning_frames(module),
                                            .arch = arch,
                                            .arena = arena}};
    rules->task_starter = runtime_starting_tasks(rules->code.binary);
    rules->frame_index = frame_index_of(rules->code.binary);
}

void module_rules_deinit(struct module_rules *rules)
{
    debug_frame_deinit(&rules->debug_frame);
    if (rules->eh_frame)
        dwarf_cfi_end(rules->eh_frame);
    elf_end(rules->elf);
}

static const struct unwind_rule *eh_frame_rule(struct module_rules *rules, uint64_t elf_address)
{
    struct cie cie;
    struct fde fde;
    const enum frame_search search =
        fde_find(rules->code.binary, &rules->frame_index, elf_address, &cie, &fde);
    const struct unwind_rule *rule =
        search == FRAME_FOUND
            ? simple_cfi_rule(&cie, &fde, elf_address, rules->code.arch, rules->code.arena)
            : NULL;
    if (rule || search == FRAME_ABSENT)
        return rule;
    if (!rules->elf) {
        rules->elf = elf_file_handle(rules->code.binary);
        rules->eh_frame = rules->elf ? dwarf_getcfi_elf(rules->elf) : NULL;
    }
    return cfi_rule(rules->eh_frame, elf_address, rules->code.arch, rules->code.arena);
}

static const struct unwind_rule *recorded_rule(struct module_rules *rules, uint64_t elf_address)
{
    const struct unwind_rule *rule = eh_frame_rule(rules, elf_address);
    return rule ? rule : debug_frame_rule(&rules->debug_frame, &rules->code, elf_address);
}

/*
 * With a link register, LLVM before 15 describes prologues only. What follows one in the file then
 * seems to have a frame, though it may be an epilogue or a path that never makes one.
 */
static const struct unwind_rule *corrected_rule(struct module_rules *rules, uint64_t pc,
                                                const struct unwind_rule *recorded)
{
    const struct arch *arch = rules->code.arch;
    if (!recorded->recipe_count || !recorded->recipes[0].load)
        return recorded;
    const struct symbol *function = module_function_at(rules->code.module, pc);
    const struct unwind_rule *rule =
        function ? link_register_rule(&rules->code, function, pc) : NULL;
    /* A part that was split off a function begins with a frame. */
    const struct unwind_rule *at_start = rule ? recorded_rule(rules, function->start) : NULL;
    return at_start && rule_needs_link(at_start, arch) && !at_start->cfa.offset ? rule : recorded;
}

/* `pc` is where execution goes on, and `inside` is that or the call before it. */
static const struct unwind_rule *rule_at(struct module_rules *rules, uint64_t pc, uint64_t inside)
{
    const struct runtime *starter = rules->task_starter;
    if (starter && (starter->task_starts_at(rules->code.module, inside) ||
                    starter->task_switches_at(rules->code.module, inside)))
        return &outermost_rule;
    const struct unwind_rule *rule =
        pc == inside ? unwind_cpu_for(rules->code.arch)
                           ->signal_return_rule(elf_file_bytes_at(rules->code.binary, pc))
                     : NULL;
    rule = rule ? rule : runtime_rule(&rules->code, pc, inside);
    if (rule)
        return rule;
    rule = recorded_rule(rules, inside);
    if (!rule)
        return inferred_rule(&rules->code, pc, inside);
    if (!arch_has_link_register(rules->code.arch))
        return rule;
    return repaired_rule(&rules->code, pc, pc == inside ? corrected_rule(rules, pc, rule) : rule);
}

static enum call_kind call_before(const struct module_rules *rules, uint64_t elf_address,
                                  uint64_t *target)
{
    if (elf_address % rules->code.arch->instruction_alignment)
        return CALL_NONE;
    for (size_t size = MAX_CALL_SIZE; size > 0; size--) {
        struct cursor code = elf_file_bytes_at(rules->code.binary, elf_address - size);
        const struct cursor before = cursor_part(&code, size);
        if (before.failed)
            continue;
        int64_t distance = 0;
        const enum call_kind kind =
            unwind_cpu_for(rules->code.arch)->call_before(before, &distance);
        *target = elf_address + (uint64_t)distance;
        /* Bytes that only look like a direct call seldom lead into the binary. */
        return kind == CALL_DIRECT && elf_file_bytes_at(rules->code.binary, *target).failed
                   ? CALL_INDIRECT
                   : kind;
    }
    return CALL_NONE;
}

static bool follows_call(const struct module_rules *rules, uint64_t elf_address)
{
    uint64_t target;
    return call_before(rules, elf_address, &target) != CALL_NONE;
}

/* A return address that no call pushed: the kernel or a fiber library put it there. */
static void describe_planted(struct module_rules *rules, uint64_t elf_address,
                             struct code_site *site)
{
    site->rule = rule_at(rules, elf_address, elf_address);
    if (site->rule && site->rule->signal_frame)
        return;
    site->never_returned_to = !site->rule || !site->rule->outermost;
    const struct symbol *function = module_function_at(rules->code.module, elf_address);
    if (rules->code.frame_owner)
        return;
    /* It is the start of a function, or the end of a trampoline where nothing may return. */
    struct cursor rest = elf_file_bytes_at(rules->code.binary, elf_address);
    if (function)
        rest = cursor_part(&rest, function->end - elf_address);
    if ((function && function->start == elf_address) || flow_is_dead_end(rules->code.arch, rest))
        site->rule = &outermost_rule;
}

static bool runtime_frame_at(const struct module_rules *rules, uint64_t elf_address,
                             struct runtime_frame *frame)
{
    const struct runtime *owner = rules->code.frame_owner;
    return owner && owner->frame_at(rules->code.module, elf_address, frame);
}

/* Where the record is the usual place for a return address, unwind data seldom builds on it. */
static bool keeps_record(const struct module_rules *rules, const struct unwind_rule *rule,
                         uint64_t elf_address, bool after_call)
{
    const struct arch *arch = rules->code.arch;
    return arch_has_link_register(arch) && rule_record_offset(rule, arch) &&
           (after_call || !unwind_cpu_for(arch)->unfinished_frame(
                              elf_file_bytes_at(rules->code.binary, elf_address)));
}

static bool passes_result_on(const struct module_rules *rules, uint64_t returns_to)
{
    uint64_t target;
    struct instruction next;
    return rules->code.arch->decode(elf_file_bytes_at(rules->code.binary, returns_to), &next) &&
           next.effect == EFFECT_CALL && call_before(rules, returns_to, &target) == CALL_INDIRECT;
}

void module_rules_describe(struct module_rules *rules, uint64_t elf_address, enum address_kind kind,
                           struct code_site *site)
{
    const bool after_call =
        kind == ADDRESS_RETURN &&
        !unwind_cpu_for(rules->code.arch)
             ->signal_return_rule(elf_file_bytes_at(rules->code.binary, elf_address)) &&
        follows_call(rules, elf_address);
    /* A runtime that makes its own frames switches stacks too, so a scan would mislead. */
    site->has_code = !rules->code.frame_owner;
    if (kind == ADDRESS_RETURN && !after_call)
        describe_planted(rules, elf_address, site);
    else
        site->rule = rule_at(rules, elf_address, elf_address - after_call);
    /* Such a runtime keeps frame pointers, though its unwind data does not use them. */
    site->keeps_frame_pointer = !site->rule || site->rule->cfa.base == rules->code.arch->fp ||
                                (rules->code.frame_owner && after_call) ||
                                keeps_record(rules, site->rule, elf_address, after_call);
    site->follows_call = after_call;
    site->may_run_main = after_call && arch_has_link_register(rules->code.arch) &&
                         passes_result_on(rules, elf_address);
    struct runtime_frame frame;
    if (runtime_frame_at(rules, elf_address - after_call, &frame) && frame.size >= 0) {
        site->stack_switch = frame.stack_switch;
        site->switch_frame_size = (uint32_t)frame.size;
    }
    site->plain = rule_as_plain(site->has_code ? site->rule : NULL, rules->code.arch);
}

bool module_rules_is_entry(struct module_rules *rules, uint64_t elf_address)
{
    static const char *const entries[] = {"main", "__libc_start_call_main", "start_thread"};
    const struct symbol *symbol = symtab_find(module_symbols(rules->code.module), elf_address);
    return symbol && (text_is_among(symbol->name, entries, ARRAY_SIZE(entries)) ||
                      is_runtime_entry_function(symbol->name));
}

struct frame_size module_rules_frame_size(struct module_rules *rules, uint64_t elf_address,
                                          uint64_t inside)
{
    const struct symbol *function = module_function_at(rules->code.module, inside);
    struct frame_shape shape;
    /* A part split off a function has no prologue, and so seems to set up no frame pointer. */
    if (!function ||
        !flow_frame_since_entry(rules->code.arch, function_bytes(&rules->code, function),
                                elf_address - function->start, &shape) ||
        !shape.cfa_above_fp)
        return (struct frame_size){0};
    return (struct frame_size){(uint32_t)shape.size, shape.size_is_exact};
}

/* A stub leads out of the module, unless it is for one of the module's own functions. */
static bool stub_may_lead_to(struct module_rules *rules, const char *stub, uint64_t callee)
{
    const struct symbol *function =
        callee ? symtab_find(module_symbols(rules->code.module), callee) : NULL;
    const size_t length = strcspn(stub, "@");
    /* What an ifunc chooses has the name within its own, as in __strlen_avx2. */
    return !function || memmem(function->name, strlen(function->name), stub, length);
}

/* The start of the module's own function that a stub is for, or 0. */
static uint64_t own_function_of_stub(struct module_rules *rules, const char *stub)
{
    const size_t length = strcspn(stub, "@");
    VEC_FOR (symbol, &module_symbols(rules->code.module)->symbols)
        if (symbol->name && strncmp(symbol->name, stub, length) == 0 && !symbol->name[length])
            return symbol->start;
    return 0;
}

/* A stub, a tail call or a split-off part gets to another function by a jump, or several. */
static bool may_lead_to(struct module_rules *rules, uint64_t entry, uint64_t callee)
{
    enum {
        MAX_FUNCTIONS = 32
    };
    AUTO_VEC u64_vec pending = {0};
    CLEANUP(idmap_deinit) struct idmap seen = {0};
    VEC_PUSH(&pending, entry);
    while (pending.count) {
        const uint64_t target = pending.items[--pending.count];
        const struct symbol *stub = symtab_find(module_symbols(rules->code.module), target);
        const bool is_stub = stub && text_ends_with(stub->name, "@plt");
        const struct symbol *function =
            is_stub ? stub : module_function_at(rules->code.module, target);
        if (!function || (callee >= function->start && callee < function->end) ||
            seen.count > MAX_FUNCTIONS || (is_stub && stub_may_lead_to(rules, stub->name, callee)))
            return true;
        if (idmap_get(&seen, function->start))
            continue;
        idmap_put(&seen, function->start, true);
        if (is_stub) {
            const uint64_t own = own_function_of_stub(rules, stub->name);
            if (own)
                VEC_PUSH(&pending, own);
            continue;
        }
        const size_t first_exit = pending.count;
        if (!flow_list_exits(rules->code.arch, function_bytes(&rules->code, function), &pending))
            return true;
        for (size_t i = first_exit; i < pending.count; i++)
            pending.items[i] += function->start;
    }
    return false;
}

const char *module_rules_stub_called(struct module_rules *rules, uint64_t elf_address)
{
    uint64_t target;
    const struct symbol *stub = call_before(rules, elf_address, &target) == CALL_DIRECT
                                    ? symtab_find(module_symbols(rules->code.module), target)
                                    : NULL;
    return stub && text_ends_with(stub->name, "@plt") ? stub->name : NULL;
}

enum likelihood module_rules_calls(struct module_rules *rules, uint64_t elf_address,
                                   uint64_t callee)
{
    uint64_t target;
    const enum call_kind kind = call_before(rules, elf_address, &target);
    if (kind != CALL_DIRECT)
        return kind == CALL_NONE ? IMPOSSIBLE : POSSIBLE;
    struct runtime_frame frame;
    if (runtime_frame_at(rules, callee, &frame) && frame.function == target)
        return CERTAIN;
    const struct symbol *called = module_function_at(rules->code.module, target);
    if (called && callee >= called->start && callee < called->end)
        return CERTAIN;
    return may_lead_to(rules, target, callee) ? POSSIBLE : IMPOSSIBLE;
}
