/* What sprof itself reads from binaries. */
#include "report/resolve/rules/module_rules.h"
#include "symbol/elf/demangle.h"
#include "symbol/elf/elf_digests.h"
#include "symbol/find/match.h"
#include "symbol/runtime/python_methods.h"
#include "symbol/runtime/runtime.h"
#include "tests/fuzz/fuzz.h"
#include "unwind/expr.h"

#define ADDRESS 0x400000

/* The input is the table, and the data that holds the runtime's record of it too. */
void fuzz_go_table(struct cursor input)
{
    struct elf_section section = {".gopclntab", {.sh_flags = SHF_WRITE, .sh_addr = ADDRESS}, input};
    Elf64_Phdr segment = {.p_type = PT_LOAD, .p_vaddr = ADDRESS, .p_filesz = input.left};
    const struct elf_file file = {
        .image = input, .segments = {&segment, 1, 1}, .sections = {&section, 1, 1}};
    struct go_table table;
    struct go_function function;
    if (!go_table_open(&table, &file))
        return;
    AUTO_VEC go_frame_vec frames = {0};
    for (uint64_t i = 0; i < 16 && go_table_function(&table, i, &function); i++) {
        const uint64_t address = function.start + i;
        go_table_find(&table, address, &function);
        go_frame_size(&table, &function, address);
        go_frames_at(&table, &function, address, &frames);
    }
    VEC_FOR (frame, &frames) {
        touch_text(frame->name);
        touch_text(frame->file);
    }
}

void fuzz_expression(struct cursor input)
{
    uint64_t stack[16];
    const struct stack_region region = {ADDRESS, ARRAY_SIZE(stack), stack};
    struct frame_state state = {.arch = arch_native(), .regions = &region, .region_count = 1};
    for (size_t i = 0; i < ARRAY_SIZE(stack); i++)
        stack[i] = state.registers[i] = ADDRESS + 8 * i;
    AUTO_VEC VEC(struct expr_op) ops = {0};
    while (input.left && ops.count < UINT8_MAX) {
        struct expr_op op = {cursor_u8(&input), (uint32_t)ops.count, 0, 0};
        op.operand = cursor_zigzag(&input);
        op.second_operand = cursor_zigzag(&input);
        VEC_PUSH(&ops, op);
    }
    uint64_t result;
    expr_evaluate(ops.items, ops.count, &state, ADDRESS, &result);
}

static void describe_function(struct module_rules *rules, const struct symbol *function)
{
    AUTO_BUF struct buf name = {0};
    demangle(function->name, &name);
    for (uint64_t address = function->start; address - function->start < 40; address += 5) {
        module_rules_describe(rules, address, address % 2 ? ADDRESS_RETURN : ADDRESS_EXACT,
                              &(struct code_site){0});
        module_rules_frame_size(rules, address, address);
        module_rules_calls(rules, address, function->end);
    }
}

/* Headers, symbols, stubs, unwind tables and instructions. */
void fuzz_elf(struct cursor input)
{
    CLEANUP(module_set_deinit) struct module_set modules = {0};
    module_set_provide_vdso(&modules, input.at, input.left);
    struct module *module = modules.modules.items[0];
    if (!module_binary(module))
        return;
    const struct digests digests = elf_digests(module_binary(module));
    match_debug_file(module_binary(module), module_binary(module), &digests, false);
    runtimes_in(module_binary(module), (struct runtime_image[RUNTIME_COUNT]){0});
    CLEANUP(symtab_deinit) struct symtab methods = {0};
    python_methods_load(&methods, module_binary(module), module_unwind_ranges(module));
    CLEANUP(arena_deinit) struct arena arena = {0};
    CLEANUP(module_rules_deinit) struct module_rules rules;
    module_rules_init(&rules, module, arch_native(), &arena);
    const struct symtab *symbols = module_symbols(module);
    for (size_t i = 0; i < MIN(symbols->symbols.count, (size_t)16); i++)
        describe_function(&rules, &symbols->symbols.items[i]);
}
