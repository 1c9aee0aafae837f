#include "record/stack/leaf_frames.h"

#include <dwarf.h>

#include "record/proc/memory.h"
#include "symbol/elf/unwind_ranges.h"
#include "unwind/expr.h"
#include "unwind/simple_cfi.h"

#define MAX_EXPRESSION_SIZE 24
#define MAX_PLACED 256
#define RED_ZONE_WORDS 16

struct leaf_rules {
    uint64_t start, end; /* around them all */
    size_t count;
    const struct leaf_rule *items;
};

static bool is_register(uint8_t code)
{
    return code >= DW_OP_breg0 && code <= DW_OP_breg31;
}

/* False if a recording has all that the expression needs. */
static bool make_rule(const struct cfa_expression *expression, struct leaf_rule *rule)
{
    const struct arch *arch = arch_native();
    *rule = (struct leaf_rule){.start = expression->start, .end = expression->end};
    rule->op_count = expr_decode(expression->bytes, rule->ops, MAX_LEAF_RULE_OPS);
    size_t registers = 0, loads = 0;
    for (const struct expr_op *op = rule->ops; op < rule->ops + rule->op_count; op++) {
        registers += is_register(op->code) && op->code != DW_OP_breg0 + arch->pc;
        loads += op->code == DW_OP_deref;
        rule->reads_below_sp |= op->code == DW_OP_breg0 + arch->sp && (int64_t)op->operand < 0;
    }
    return rule->reads_below_sp || registers + loads > 2 || registers > 1;
}

/* A quick test that nearly every entry fails. */
static bool may_have_expression(struct cursor entry)
{
    for (size_t i = 0; i + 2 < entry.left; i++)
        if (entry.at[i] == DW_CFA_def_cfa_expression && entry.at[i + 1] <= MAX_EXPRESSION_SIZE &&
            is_register(entry.at[i + 2]))
            return true;
    return false;
}

void leaf_rules_find(const struct elf_file *file, leaf_rule_vec *found)
{
    const struct placed_bytes section = unwind_section_of(file);
    AUTO_VEC cfa_expression_vec expressions = {0};
    for (struct cursor rest = section.bytes; rest.left;) {
        const uint64_t address = section.address + (section.bytes.left - rest.left);
        const struct cursor entry = cursor_part(&rest, cursor_u32(&rest));
        struct cie cie;
        struct fde fde;
        if (!entry.left)
            break;
        if (may_have_expression(entry) && fde_at(&section, address, &cie, &fde))
            simple_cfi_list_expressions(&cie, &fde, &expressions);
    }
    VEC_FOR (expression, &expressions) {
        struct leaf_rule rule;
        if (make_rule(expression, &rule))
            VEC_PUSH(found, rule);
    }
}

const struct leaf_rules *leaf_rules_keep(const leaf_rule_vec *found, struct arena *arena)
{
    if (!found->count)
        return NULL;
    struct leaf_rules rules = {
        .start = UINT64_MAX,
        .count = found->count,
        .items = arena_copy(arena, found->items, found->count * sizeof *found->items)};
    VEC_FOR (rule, found) {
        rules.start = MIN(rules.start, rule->start);
        rules.end = MAX(rules.end, rule->end);
    }
    return arena_copy(arena, &rules, sizeof rules);
}

void leaf_frames_init(struct leaf_frames *frames)
{
    *frames = (struct leaf_frames){0};
    pthread_mutex_init(&frames->lock, NULL);
}

void leaf_frames_deinit(struct leaf_frames *frames)
{
    VEC_FREE(&frames->placed);
    pthread_mutex_destroy(&frames->lock);
}

void leaf_frames_place(struct leaf_frames *frames, const struct leaf_rules *rules, uint64_t bias)
{
    pthread_mutex_lock(&frames->lock);
    if (frames->placed.count == MAX_PLACED)
        VEC_SPLICE(&frames->placed, 0, 1, 0);
    VEC_PUSH(&frames->placed, {rules, bias});
    pthread_mutex_unlock(&frames->lock);
    __atomic_store_n(&frames->has_any, true, __ATOMIC_RELAXED);
}

static const struct leaf_rule *rule_at(struct leaf_frames *frames, uint64_t pc)
{
    const struct leaf_rule *found = NULL;
    pthread_mutex_lock(&frames->lock);
    for (size_t i = frames->placed.count; i-- > 0 && !found;) {
        const struct placed_leaf_rules placed = frames->placed.items[i];
        const struct leaf_rules *rules = placed.rules;
        const uint64_t address = pc - placed.bias;
        if (address < rules->start || address >= rules->end)
            continue;
        for (size_t n = 0; n < rules->count && !found; n++)
            if (address >= rules->items[n].start && address < rules->items[n].end)
                found = &rules->items[n];
        if (found) {
            VEC_SPLICE(&frames->placed, i, 1, 0);
            VEC_PUSH(&frames->placed, placed);
        }
    }
    pthread_mutex_unlock(&frames->lock);
    return found;
}

bool leaf_frames_apply(struct leaf_frames *frames, struct event *event)
{
    struct sample_event *sample = &event->sample;
    const struct arch *arch = arch_native();
    if (!__atomic_load_n(&frames->has_any, __ATOMIC_RELAXED) ||
        sample->flags & SAMPLE_ONLY_PC_AND_SP)
        return false;
    const struct leaf_rule *rule = rule_at(frames, sample->registers[arch->pc]);
    if (!rule)
        return false;
    uint64_t below[RED_ZONE_WORDS], cfa;
    struct stack_region regions[] = {sample->regions[0],
                                     {sample->regions[0].start - sizeof below, 0, below}};
    if (rule->reads_below_sp)
        regions[1].word_count = memory_read(event->tid, regions[1].start, below, sizeof below) / 8;
    struct frame_state state = {.arch = arch,
                                .knows_all_values = true,
                                .regions = regions,
                                .region_count = ARRAY_SIZE(regions)};
    memcpy(state.registers, sample->registers, sizeof state.registers);
    if (expr_evaluate(rule->ops, rule->op_count, &state, 0, &cfa) && cfa % 8 == 0 &&
        cfa >= regions[0].start + arch->call_push_size && cfa <= stack_region_end(&regions[0]))
        sample->leaf_cfa = cfa;
    return rule->reads_below_sp;
}
