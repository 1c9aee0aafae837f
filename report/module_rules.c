#include "report/module_rules.h"

#include "format/base/text.h"
#include "unwind/cfi.h"
#include "unwind/cpu.h"

void module_rules_init(struct module_rules *rules, struct module *module, const struct arch *arch,
                       struct arena *arena)
{
    *rules = (struct module_rules){
        .module = module, .binary = module_binary(module), .arch = arch, .arena = arena};
    rules->elf = elf_file_handle(rules->binary);
    rules->eh_frame = rules->elf ? dwarf_getcfi_elf(rules->elf) : NULL;
    rules->is_go = elf_file_section(rules->binary, ".note.go.buildid") != NULL;
}

void module_rules_deinit(struct module_rules *rules)
{
    dwarf_file_close(&rules->debug_frame);
    if (rules->eh_frame)
        dwarf_cfi_end(rules->eh_frame);
    elf_end(rules->elf);
}

static Dwarf_CFI *debug_frame(struct module_rules *rules)
{
    if (!rules->debug_frame_sought) {
        rules->debug_frame_sought = true;
        const struct elf_file *file = rules->binary;
        if (!elf_file_debug_section(file, "frame"))
            file = module_debug_file(rules->module);
        if (elf_file_debug_section(file, "frame"))
            error_destroy(dwarf_file_open(&rules->debug_frame, file, DWARF_FOR_FRAMES));
    }
    return rules->debug_frame.dwarf ? dwarf_getcfi(rules->debug_frame.dwarf) : NULL;
}

static const struct unwind_rule *recorded_rule(struct module_rules *rules, uint64_t elf_address)
{
    const struct unwind_rule *rule =
        cfi_rule(rules->eh_frame, elf_address, rules->arch, rules->arena);
    return rule ? rule : cfi_rule(debug_frame(rules), elf_address, rules->arch, rules->arena);
}

static bool function_is_among(struct module_rules *rules, uint64_t elf_address,
                              const char *const *names, size_t count)
{
    const struct symbol *symbol = symtab_find(module_symbols(rules->module), elf_address);
    return symbol && text_is_among(symbol->name, names, count);
}

/* The first instructions of a program or loader have no caller, and often no unwind data to say so.
 */
static bool is_start_up_code(struct module_rules *rules, uint64_t elf_address)
{
    enum {
        START_UP_CODE_SIZE = 96
    };
    const uint64_t entry = rules->binary->header.e_entry;
    return entry && elf_address - entry < START_UP_CODE_SIZE &&
           symtab_next_start(module_unwind_ranges(rules->module), entry) > elf_address &&
           (elf_file_section(rules->binary, ".interp") ||
            !elf_file_section(rules->binary, ".fini"));
}

static const struct unwind_rule *rule_at(struct module_rules *rules, uint64_t elf_address)
{
    const struct unwind_rule *rule = recorded_rule(rules, elf_address);
    return rule || !is_start_up_code(rules, elf_address) ? rule : &outermost_rule;
}

static bool follows_call(const struct module_rules *rules, uint64_t elf_address)
{
    for (size_t size = MAX_CALL_SIZE; size > 0; size--) {
        struct cursor code = elf_file_bytes_at(rules->binary, elf_address - size);
        const struct cursor before = cursor_part(&code, size);
        if (!before.failed)
            return unwind_cpu_for(rules->arch)->ends_in_call(before);
    }
    return false;
}

/* A return address that no call pushed: the kernel or a fiber library put it there. */
static void describe_planted(struct module_rules *rules, uint64_t elf_address,
                             struct code_site *site)
{
    site->rule = rule_at(rules, elf_address);
    if (site->rule && site->rule->signal_frame)
        return;
    site->never_returned_to = true;
    const struct symbol *function = symtab_find(module_unwind_ranges(rules->module), elf_address);
    if (function && function->start == elf_address)
        site->rule = &outermost_rule;
}

unsigned module_rules_describe(struct module_rules *rules, uint64_t elf_address,
                               enum address_kind kind, struct code_site *site)
{
    const bool after_call = kind == ADDRESS_RETURN && follows_call(rules, elf_address);
    if (kind == ADDRESS_RETURN && !after_call)
        describe_planted(rules, elf_address, site);
    else
        site->rule = rule_at(rules, elf_address - after_call);
    /* Go keeps frame pointers, though its unwind data does not use them. */
    site->keeps_frame_pointer =
        !site->rule || site->rule->cfa.base == rules->arch->fp || (rules->is_go && after_call);
    return after_call;
}

bool module_rules_is_entry(struct module_rules *rules, uint64_t elf_address)
{
    static const char *const entries[] = {"main", "__libc_start_call_main", "start_thread",
                                          "runtime.goexit"};
    return function_is_among(rules, elf_address, entries, ARRAY_SIZE(entries));
}
