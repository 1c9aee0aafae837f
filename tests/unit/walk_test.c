/* The walk, on made-up stacks. Function N has the addresses from N * 0x1000. */
#include <dwarf.h>

#include "format/arch/x86_64.h"
#include "tests/unit/unit.h"
#include "unwind/expr.h"
#include "unwind/walk.h"

#define STACK UINT64_C(0x7000000)
#define OTHER_STACK UINT64_C(0x5000000)
#define SLOT(index) (STACK + UINT64_C(8) * (index))

enum {
    FUNCTIONS = 8,
};

struct world {
    struct code_map map;
    struct code_site sites[FUNCTIONS];
    union rule_draft rules[FUNCTIONS];
    struct frame_size sizes[FUNCTIONS];
    int callees[FUNCTIONS]; /* what each function calls directly; 0 if through a pointer */
    struct sample_event sample;
    struct walk walk;
};

static const struct code_site *find(struct code_map *map, uint64_t address, enum address_kind kind)
{
    const uint64_t function = (address - (kind == ADDRESS_RETURN)) / 0x1000;
    return function > 0 && function < FUNCTIONS
               ? &CONTAINER_OF(map, struct world, map)->sites[function]
               : NULL;
}

static struct frame_size frame_size(struct code_map *map, const struct code_site *site)
{
    const struct world *world = CONTAINER_OF(map, struct world, map);
    return world->sizes[site - world->sites];
}

static enum likelihood calls(struct code_map *map, const struct code_site *caller,
                             const struct code_site *callee)
{
    const struct world *world = CONTAINER_OF(map, struct world, map);
    const int known = world->callees[caller - world->sites];
    return !known ? POSSIBLE : known == callee - world->sites ? CERTAIN : IMPOSSIBLE;
}

static void world_deinit(struct world *world)
{
    VEC_FREE(&world->walk.frames);
}

/* Function 1 is the root. The thread is at `pc`, with `stack` from its stack pointer up. */
#define WORLD(name, pc, stack)                                                                     \
    CLEANUP(world_deinit)                                                                          \
    struct world name = {.map = {find, frame_size, calls},                                         \
                         .sites[1].rule = &outermost_rule,                                         \
                         .sample = {.registers = {[X86_RIP] = (pc), [X86_RSP] = STACK},            \
                                    .region_count = 1,                                             \
                                    .regions = {{STACK, ARRAY_SIZE(stack), stack}}}}

static struct unwind_rule *define(struct world *world, int function, uint8_t cfa_register,
                                  int32_t cfa_offset)
{
    struct unwind_rule *rule = &world->rules[function].rule;
    rule->cfa = (struct recipe){.base = cfa_register, .offset = cfa_offset};
    rule_add_saved(rule, X86_RIP, -8);
    world->sites[function].rule = rule;
    return rule;
}

static void check(struct world *world, enum walk_stop stop, const uint64_t *addresses, size_t count)
{
    walk_stack(&arch_x86_64, &world->sample, &world->map, &world->walk);
    assert_int_equal(world->walk.stop, stop);
    assert_int_equal(world->walk.frames.count, count);
    for (size_t i = 0; i < count; i++)
        assert_int_equal(world->walk.frames.items[i].address, addresses[i]);
}
#define CHECK(world, stop, ...)                                                                    \
    check(&(world), stop, (const uint64_t[]){__VA_ARGS__},                                         \
          ARRAY_SIZE(((const uint64_t[]){__VA_ARGS__})))

TEST(walk_takes_signatures_off_return_addresses)
{
    struct arch signing = arch_x86_64;
    signing.code_address_mask = (UINT64_C(1) << 48) - 1;
    const uint64_t stack[] = {0x2010 | UINT64_C(0x35) << 48, 0x1010 | UINT64_C(0x7f) << 48};
    WORLD(world, 0x3000, stack);
    define(&world, 3, X86_RSP, 8);
    define(&world, 2, X86_RSP, 8);
    for (int is_plain = 0; is_plain < 2; is_plain++) {
        for (size_t i = 0; i < FUNCTIONS && is_plain; i++)
            world.sites[i].plain = rule_as_plain(world.sites[i].rule, &signing);
        walk_stack(&signing, &world.sample, &world.map, &world.walk);
        assert_int_equal(world.walk.stop, STOP_ROOT);
        assert_int_equal(world.walk.frames.items[1].address, 0x2010);
    }
}

TEST(walk_passes_stale_addresses_by)
{
    const uint64_t stack[] = {0x4444, 0x2010, 0x5555, 0, 0x1010};
    WORLD(world, 0x3000, stack);
    define(&world, 3, X86_RSP, 16);
    define(&world, 2, X86_RSP, 24);
    CHECK(world, STOP_ROOT, 0x3000, 0x2010, 0x1010);
    assert_false(world.walk.guessed);
    assert_int_equal(world.walk.frames.items[0].kind, ADDRESS_EXACT);
    assert_int_equal(world.walk.frames.items[1].kind, ADDRESS_RETURN);
    assert_int_equal(world.walk.frames.items[1].sp, SLOT(2));
}

TEST(walk_looks_a_return_address_up_in_the_call)
{
    const uint64_t stack[] = {0x3000, 0, 0x1010}; /* function 2 ends in a call */
    WORLD(world, 0x3000, stack);
    define(&world, 3, X86_RSP, 8);
    define(&world, 2, X86_RSP, 16);
    CHECK(world, STOP_ROOT, 0x3000, 0x3000, 0x1010);
}

TEST(walk_restores_the_register_that_a_caller_needs)
{
    const uint64_t stack[] = {SLOT(4), 0x2010, 0, 0, 0, 0x1010};
    WORLD(world, 0x3000, stack);
    rule_add_saved(define(&world, 3, X86_RSP, 16), X86_RBX, -16);
    define(&world, 2, X86_RBX, 16);
    CHECK(world, STOP_ROOT, 0x3000, 0x2010, 0x1010);
}

TEST(walk_keeps_a_register_that_an_epilogue_has_popped)
{
    const uint64_t stack[] = {0x2010, 0, 0, 0x1010};
    WORLD(world, 0x3000, stack);
    world.sample.registers[X86_RBP] = SLOT(2);
    rule_add_saved(define(&world, 3, X86_RSP, 8), X86_RBP, -16);
    define(&world, 2, X86_RBP, 16);
    CHECK(world, STOP_ROOT, 0x3000, 0x2010, 0x1010);
}

TEST(walk_says_when_the_copy_ends)
{
    const uint64_t stack[] = {0x2010, 0};
    WORLD(world, 0x3000, stack);
    define(&world, 3, X86_RSP, 8);
    define(&world, 2, X86_RSP, 64);
    CHECK(world, STOP_STACK_ENDS, 0x3000, 0x2010);
}

TEST(walk_invents_no_frame_from_data)
{
    const uint64_t stack[] = {0, 0x1010};
    WORLD(world, 0x3000, stack);
    define(&world, 3, X86_RSP, 8);
    CHECK(world, STOP_NO_ADDRESS, 0x3000);
}

/* Function 2 has called 3, which switches to the system stack and there calls 4. */
static void step_off_task(struct world *world)
{
    static const uint64_t task[] = {0, 0x2010, 0x1010};
    define(world, 4, X86_RSP, 8);
    define(world, 2, X86_RSP, 8);
    world->sites[3] = (struct code_site){
        .rule = &outermost_rule, .stack_switch = SWITCH_OFF_TASK, .switch_frame_size = 8};
    world->callees[2] = 3;
    world->sample.flags = SAMPLE_OFF_TASK;
    world->sample.task.sp = OTHER_STACK;
    world->sample.regions[world->sample.region_count++] =
        (struct stack_region){OTHER_STACK, ARRAY_SIZE(task), task};
}

TEST(walk_goes_on_where_a_task_was_left)
{
    const uint64_t stack[] = {0x3010, 0};
    WORLD(world, 0x4000, stack);
    step_off_task(&world);
    CHECK(world, STOP_ROOT, 0x4000, 0x3010, 0x2010, 0x1010);
    assert_false(world.walk.guessed);
}

TEST(walk_crosses_a_bridge_from_generated_code)
{
    const uint64_t stack[] = {0x3010, 0x2010, 0, 0, 0x2020, 0x1010};
    WORLD(world, 0x4000, stack);
    define(&world, 4, X86_RSP, 8);
    define(&world, 2, X86_RSP, 8);
    struct bridge bridge = {SLOT(1), SLOT(3), BRIDGE_SEARCHED};
    world.sample.bridges = (struct bridge_list){1, &bridge};
    CHECK(world, STOP_ROOT, 0x4000, 0x3010, 0x2020, 0x1010);
    assert_ptr_equal(world.walk.frames.items[1].bridge, &bridge);
    assert_false(world.walk.guessed);

    bridge.start = SLOT(0);
    CHECK(world, STOP_ROOT, 0x4000, 0x3010, 0x2020, 0x1010);
    assert_true(world.walk.guessed);

    bridge.record = SLOT(ARRAY_SIZE(stack));
    CHECK(world, STOP_STACK_ENDS, 0x4000, 0x3010);
}

TEST(walk_takes_no_bridge_that_native_frames_have_overgrown)
{
    const uint64_t stack[] = {0x3010, 0, 0x2020, 0x1010};
    WORLD(world, 0x4000, stack);
    define(&world, 4, X86_RSP, 32);
    world.sample.bridges =
        (struct bridge_list){1, &(struct bridge){SLOT(0), SLOT(1), BRIDGE_SEARCHED}};
    CHECK(world, STOP_ROOT, 0x4000, 0x1010);
    assert_null(world.walk.frames.items[0].bridge);
}

TEST(walk_takes_no_callers_from_a_task_that_was_left_by_another_call)
{
    const uint64_t stack[] = {0x3010, 0};
    WORLD(world, 0x4000, stack);
    step_off_task(&world);
    world.callees[2] = 5;
    CHECK(world, STOP_STACK_ENDS, 0x4000, 0x3010);
}

TEST(walk_takes_no_callers_from_a_task_that_the_scheduler_has_just_chosen)
{
    const uint64_t stack[] = {0x3010, 0};
    WORLD(world, 0x4000, stack);
    step_off_task(&world);
    world.sites[4].stack_switch = SWITCH_DROPS_TASK;
    CHECK(world, STOP_STACK_ENDS, 0x4000, 0x3010);
}

TEST(walk_uses_the_frame_pointer_only_where_there_is_no_rule)
{
    const uint64_t stack[] = {0x4010, 0, 0, 0x2010, 0x1010};
    WORLD(world, 0x3000, stack);
    world.sample.registers[X86_RBP] = SLOT(2);
    define(&world, 3, X86_RSP, 8);
    define(&world, 2, X86_RSP, 8);
    CHECK(world, STOP_ROOT, 0x3000, 0x4010, 0x2010, 0x1010);
    assert_true(world.walk.guessed);

    world.sites[2].never_returned_to = true;
    CHECK(world, STOP_NO_RULE, 0x3000, 0x4010);
}

TEST(walk_ends_on_a_loop_of_frame_pointers)
{
    const uint64_t stack[] = {SLOT(0), 0x4010};
    WORLD(world, 0x4000, stack);
    world.sample.registers[X86_RBP] = SLOT(0);
    CHECK(world, STOP_NO_RULE, 0x4000, 0x4010);
}

TEST(walk_crosses_a_signal_frame_to_another_stack)
{
    const uint64_t stack[] = {0x5010, 0x2000, OTHER_STACK}, interrupted[] = {0x1010};
    WORLD(world, 0x3000, stack);
    world.sample.regions[world.sample.region_count++] =
        (struct stack_region){OTHER_STACK, 1, interrupted};
    define(&world, 3, X86_RSP, 8);
    define(&world, 2, X86_RSP, 8);
    struct unwind_rule *trampoline = define(&world, 5, X86_RSP, 8);
    trampoline->signal_frame = trampoline->cfa.load = true;
    trampoline->recipes[0] = (struct recipe){.target = X86_RIP, .base = X86_RSP, .load = true};
    CHECK(world, STOP_ROOT, 0x3000, 0x5010, 0x2000, 0x1010);
    assert_int_equal(world.walk.frames.items[2].kind, ADDRESS_EXACT);
}

TEST(walk_finds_a_blocked_threads_frame_pointer)
{
    const uint64_t stack[] = {0, 0x4010, 0, 0x2010, 0x1010};
    WORLD(world, 0x3000, stack);
    world.sample.flags = SAMPLE_ONLY_PC_AND_SP;
    define(&world, 3, X86_RBP, 16);
    define(&world, 2, X86_RSP, 8);
    define(&world, 4, X86_RSP, 24);
    world.sizes[3] = (struct frame_size){32, true};
    CHECK(world, STOP_ROOT, 0x3000, 0x2010, 0x1010);
    assert_false(world.walk.guessed);

    world.sizes[3] = (struct frame_size){16, false};
    world.callees[2] = 3;
    CHECK(world, STOP_ROOT, 0x3000, 0x2010, 0x1010);
    assert_true(world.walk.guessed);
}

TEST(walk_scans_only_for_a_call_that_can_be)
{
    const uint64_t stack[] = {0x4010, 0, 0x2010, 0x1010};
    WORLD(world, 0x3000, stack);
    define(&world, 2, X86_RSP, 8);
    define(&world, 4, X86_RSP, 24);
    for (int function = 1; function < FUNCTIONS; function++)
        world.sites[function].has_code = world.sites[function].follows_call = true;
    world.callees[1] = 2;
    world.callees[4] = 5;
    CHECK(world, STOP_ROOT, 0x3000, 0x2010, 0x1010);
    assert_true(world.walk.guessed);

    world.callees[2] = 5;
    CHECK(world, STOP_NO_RULE, 0x3000);
}

/* Function 5 is a planted root, or a pointer to a function. Function 4's frame ends at it. */
static void plant_root(struct world *world)
{
    define(world, 2, X86_RSP, 8);
    define(world, 4, X86_RSP, 24);
    for (int function = 1; function < FUNCTIONS; function++)
        world->sites[function].has_code = world->sites[function].follows_call = true;
    world->sites[5] =
        (struct code_site){.rule = &outermost_rule, .has_code = true, .never_returned_to = true};
    world->callees[1] = 2;
}

TEST(walk_takes_no_function_pointer_for_the_root_of_a_search)
{
    const uint64_t stack[] = {0, 0x4010, 0x2010, 0x1010, 0x5010};
    WORLD(world, 0x3000, stack);
    plant_root(&world);
    CHECK(world, STOP_ROOT, 0x3000, 0x2010, 0x1010);

    world.sample.flags = SAMPLE_ONLY_PC_AND_SP;
    define(&world, 3, X86_RBP, 16);
    CHECK(world, STOP_ROOT, 0x3000, 0x2010, 0x1010);
}

TEST(walk_ends_a_search_at_the_root_of_a_fiber_inside_another_stack)
{
    const uint64_t stack[] = {0, 0x4010, 0, 0, 0x5010, 0x2010, 0x1010};
    WORLD(world, 0x3000, stack);
    plant_root(&world);
    CHECK(world, STOP_ROOT, 0x3000, 0x4010, 0x5010);
    assert_true(world.walk.guessed);

    world.sample.flags = SAMPLE_ONLY_PC_AND_SP;
    define(&world, 3, X86_RBP, 16);
    CHECK(world, STOP_ROOT, 0x3000, 0x4010, 0x5010);
}

TEST(walk_ends_whatever_the_rules)
{
    uint64_t seed = 4;
    for (int round = 0; round < 20000; round++) {
        uint64_t stack[16];
        for (size_t i = 0; i < ARRAY_SIZE(stack); i++)
            stack[i] = random_below(&seed, 2) ? SLOT(random_below(&seed, 17))
                                              : random_below(&seed, 0x8000);
        WORLD(world, 0x3000, stack);
        world.sample.registers[X86_RBP] = SLOT(random_below(&seed, 16));
        for (int function = 2; function < FUNCTIONS - 1; function++) {
            struct unwind_rule *rule =
                define(&world, function, random_below(&seed, 2) ? X86_RSP : X86_RBP,
                       8 * (int)random_below(&seed, 5) - 8);
            rule->signal_frame = random_below(&seed, 4) == 0;
            rule_add_saved(rule, random_below(&seed, 2) ? X86_RSP : X86_RBP, -16);
        }
        walk_stack(&arch_x86_64, &world.sample, &world.map, &world.walk);
        assert_in_range(world.walk.frames.count, 1, 17 * 18);
    }
}

static bool evaluate(const struct expr_op *ops, size_t count, uint64_t pc, uint64_t *result)
{
    const struct frame_state state = {.arch = &arch_x86_64,
                                      .registers = {[X86_RSP] = STACK, [X86_RIP] = pc}};
    return expr_evaluate(ops, count, &state, 0, result);
}

TEST(expression_of_a_plt_stub)
{
    const struct expr_op ops[] = {
        {.code = DW_OP_breg7, .operand = 8},
        {.code = DW_OP_breg16},
        {.code = DW_OP_lit15},
        {.code = DW_OP_and},
        {.code = DW_OP_lit11},
        {.code = DW_OP_ge},
        {.code = DW_OP_lit3},
        {.code = DW_OP_shl},
        {.code = DW_OP_plus},
    };
    uint64_t cfa;
    assert_true(evaluate(ops, ARRAY_SIZE(ops), 0x1036, &cfa));
    assert_int_equal(cfa, STACK + 8);
    assert_true(evaluate(ops, ARRAY_SIZE(ops), 0x103b, &cfa));
    assert_int_equal(cfa, STACK + 16);
}

TEST(bad_expressions_fail)
{
    const struct expr_op underflow[] = {{.code = DW_OP_lit1}, {.code = DW_OP_plus}};
    const struct expr_op endless[] = {{.code = DW_OP_skip, .operand = (uint64_t)-3}};
    const struct expr_op by_zero[] = {
        {.code = DW_OP_lit1}, {.code = DW_OP_lit0}, {.code = DW_OP_div}};
    const struct expr_op unknown_register[] = {{.code = DW_OP_breg3}};
    const struct expr_op outside[] = {{.code = DW_OP_breg7}, {.code = DW_OP_deref}};
    uint64_t result;
    assert_false(evaluate(underflow, ARRAY_SIZE(underflow), 1, &result));
    assert_false(evaluate(endless, ARRAY_SIZE(endless), 1, &result));
    assert_false(evaluate(by_zero, ARRAY_SIZE(by_zero), 1, &result));
    assert_false(evaluate(unknown_register, ARRAY_SIZE(unknown_register), 1, &result));
    assert_false(evaluate(outside, ARRAY_SIZE(outside), 1, &result));
}

static uint64_t random_word(uint64_t *seed, size_t stack_words)
{
    const uint64_t kind = random_below(seed, 10);
    return kind < 7   ? 0x1000 * (1 + random_below(seed, FUNCTIONS - 1)) + 0x10
           : kind < 9 ? SLOT(random_below(seed, stack_words + 2))
                      : 0;
}

TEST(plain_rules_change_no_walk)
{
    size_t long_walks = 0;
    for (uint64_t seed = 1, round = 0; round < 20000; round++) {
        uint64_t stack[48];
        for (size_t i = 0; i < ARRAY_SIZE(stack); i++)
            stack[i] = random_word(&seed, ARRAY_SIZE(stack));
        WORLD(world, 0x2000, stack);
        world.sample.registers[X86_RBP] = random_word(&seed, ARRAY_SIZE(stack));
        for (int function = 2; function < FUNCTIONS; function++) {
            struct unwind_rule *rule =
                define(&world, function, random_below(&seed, 4) ? X86_RSP : X86_RBP,
                       8 * (int32_t)random_below(&seed, 5));
            if (random_below(&seed, 2))
                rule_add_saved(rule, X86_RBP, -8 * (int32_t)random_below(&seed, 6));
        }
        walk_stack(&arch_x86_64, &world.sample, &world.map, &world.walk);
        for (int function = 2; function < FUNCTIONS; function++)
            world.sites[function].plain = rule_as_plain(world.sites[function].rule, &arch_x86_64);
        struct walk quick = {0};
        walk_stack(&arch_x86_64, &world.sample, &world.map, &quick);
        assert_int_equal(quick.stop, world.walk.stop);
        assert_int_equal(quick.frames.count, world.walk.frames.count);
        for (size_t i = 0; i < quick.frames.count; i++) {
            assert_int_equal(quick.frames.items[i].address, world.walk.frames.items[i].address);
            assert_int_equal(quick.frames.items[i].sp, world.walk.frames.items[i].sp);
        }
        long_walks += quick.stop == STOP_ROOT && quick.frames.count > 3;
        VEC_FREE(&quick.frames);
    }
    assert_true(long_walks > 300);
}
