#include "unwind/flow.h"

#include "format/base/idmap.h"
#include "format/base/vec.h"

#define MAX_INSTRUCTIONS_SINCE_ENTRY 50000
#define MAX_INSTRUCTIONS_UNTIL_RETURN 4000
#define MAX_FRAME_SIZE (INT64_C(1) << 30)

/* Positions are byte offsets from a fixed point of the stack, so lower is deeper. */
struct path {
    size_t offset; /* in the code */
    int64_t sp, fp;
    bool sp_known; /* if not, `sp` is the highest that it can be */
    bool fp_known;
    bool from_fp;  /* on the way to a return: the fixed point is the frame pointer */
    int64_t floor; /* on that way: slots below this have been written since */
    uint8_t last_popped;
    uint8_t link; /* the register that still holds what the link register did, or NO_REGISTER */
    uint8_t constant_register;
    int64_t constant; /* 0 if none is known */
    register_set saved_mask;
    register_set stored_mask; /* on that way: `saved` has a slot that holds nothing older */
    int64_t saved[MAX_REGISTERS];
};
typedef VEC(struct path) path_vec;

static bool is_callee_saved(const struct arch *arch, uint8_t reg)
{
    return reg < MAX_REGISTERS && arch->callee_saved >> reg & 1;
}

static bool is_link_register(const struct arch *arch, uint8_t reg)
{
    return arch_has_link_register(arch) && reg == arch->return_column;
}

static struct path path_from(const struct arch *arch, size_t offset, int64_t sp)
{
    return (struct path){.offset = offset,
                         .sp = sp,
                         .sp_known = true,
                         .last_popped = NO_REGISTER,
                         .link = arch_has_link_register(arch) ? arch->return_column : NO_REGISTER};
}

/* What is the same in either direction. */
static void apply_plainly(const struct arch *arch, struct path *path,
                          const struct instruction *instruction)
{
    switch (instruction->effect) {
    case EFFECT_MOVE_SP:
        path->sp += instruction->amount;
        break;
    case EFFECT_SET_CONSTANT:
        path->constant_register = instruction->reg;
        path->constant = instruction->amount;
        break;
    case EFFECT_MOVE_SP_BY_REGISTER:
        path->sp_known &= path->constant && path->constant_register == instruction->reg;
        path->sp += path->sp_known ? path->constant * instruction->amount : 0;
        break;
    case EFFECT_FP_UNKNOWN:
        path->fp_known = false;
        break;
    case EFFECT_SP_UNKNOWN:
        path->sp_known = false;
        break;
    case EFFECT_CALL:
    case EFFECT_CALL_INDIRECT:
        path->link = is_link_register(arch, path->link) ? NO_REGISTER : path->link;
        path->constant = 0;
        break;
    default:
        break;
    }
}

static void note_slot(struct path *path, uint8_t reg, int64_t position)
{
    path->saved_mask |= REGISTER_BIT(reg);
    path->saved[reg] = position;
}

/* Moves on, leaving the other side of a branch for later. False at a dead end. */
static bool advance(struct path *path, const struct instruction *instruction, path_vec *later)
{
    path->offset += instruction->length;
    if (instruction->effect == EFFECT_BRANCH) {
        VEC_PUSH(later, *path);
        VEC_LAST(later).offset += (size_t)instruction->amount;
    } else if (instruction->effect == EFFECT_JUMP) {
        path->offset += (size_t)instruction->amount;
    }
    return instruction->effect < EFFECT_JUMP_INDIRECT && path->sp > -MAX_FRAME_SIZE &&
           path->sp < MAX_FRAME_SIZE;
}

/* False if the return address is lost. */
static bool describe(const struct arch *arch, const struct path *path, int64_t cfa,
                     struct frame_shape *shape)
{
    shape->saved_mask = path->saved_mask & arch->callee_saved;
    for (size_t reg = 0; reg < MAX_REGISTERS; reg++)
        shape->saved[reg] = (int32_t)(path->saved[reg] - cfa);
    const bool link_is_saved = path->saved_mask != shape->saved_mask;
    shape->return_register = link_is_saved ? NO_REGISTER : path->link;
    shape->return_offset =
        link_is_saved ? shape->saved[arch->return_column] : -arch->call_push_size;
    return shape->return_offset || shape->return_register != NO_REGISTER;
}

/* A register's first trip to the stack is the one that saves it. */
static void save(const struct arch *arch, struct path *path, uint8_t reg, int64_t position)
{
    const bool is_link = reg != NO_REGISTER && reg == path->link;
    reg = is_link ? arch->return_column : reg;
    if (reg < MAX_REGISTERS && (is_link || is_callee_saved(arch, reg)) && path->sp_known &&
        !(path->saved_mask >> reg & 1))
        note_slot(path, reg, position);
}

static void restore(const struct arch *arch, struct path *path, uint8_t reg, int64_t position)
{
    const bool is_link = is_link_register(arch, reg) && path->saved_mask >> reg & 1;
    if ((is_link || is_callee_saved(arch, reg)) && path->sp_known && path->saved[reg] == position) {
        path->saved_mask &= ~REGISTER_BIT(reg);
        path->link = is_link ? reg : path->link;
    }
    path->fp_known &= reg != arch->fp;
}

typedef void slot_action(const struct arch *arch, struct path *path, uint8_t reg, int64_t position);

static void apply_access(const struct arch *arch, struct path *path,
                         const struct instruction *instruction, slot_action *action)
{
    action(arch, path, instruction->reg, path->sp + instruction->amount);
    if (instruction->is_pair)
        action(arch, path, instruction->second_reg, path->sp + instruction->amount + 8);
    path->sp += instruction->sp_change;
}

/* The fixed point is the CFA. */
static void apply_since_entry(const struct arch *arch, struct path *path,
                              const struct instruction *instruction)
{
    const uint8_t reg = instruction->effect == EFFECT_LEAVE ? arch->fp : instruction->reg;
    if (instruction->effect == EFFECT_SP_FROM_FP || instruction->effect == EFFECT_LEAVE) {
        path->sp = path->fp_known ? path->fp + instruction->amount : -arch->call_push_size;
        path->sp_known = path->fp_known;
    }
    switch (instruction->effect) {
    case EFFECT_PUSH:
        path->sp -= 8;
        save(arch, path, reg, path->sp);
        break;
    case EFFECT_STORE:
        apply_access(arch, path, instruction, save);
        break;
    case EFFECT_POP:
    case EFFECT_LEAVE:
        restore(arch, path, reg, path->sp);
        path->last_popped = reg;
        path->sp += 8;
        break;
    case EFFECT_LOAD:
        apply_access(arch, path, instruction, restore);
        break;
    case EFFECT_COPY_LINK:
        if (is_link_register(arch, path->link) && !(path->saved_mask >> path->link & 1))
            path->link = reg;
        break;
    case EFFECT_FP_FROM_SP:
        path->fp = path->sp + instruction->amount;
        path->fp_known =
            path->sp_known && path->saved_mask >> arch->fp & 1 && path->saved[arch->fp] == path->fp;
        break;
    default:
        apply_plainly(arch, path, instruction);
        break;
    }
}

struct survey {
    const struct arch *arch;
    struct cursor function;
    size_t target;
    struct idmap visited; /* by offset: the stack pointer there, made non-zero */
    path_vec later;
    u64_vec after_dead_ends;
    bool found, varies, has_switch;
    struct path at_target, at_switch;
};

static void survey_path(struct survey *survey, struct path path)
{
    struct instruction instruction;
    while (survey->visited.count < MAX_INSTRUCTIONS_SINCE_ENTRY) {
        if (path.offset == survey->target && !survey->found) {
            survey->found = true;
            survey->at_target = path;
        }
        const uint64_t mark = path.sp_known ? (uint64_t)(2 * path.sp + 1) : 2;
        const uint64_t earlier = idmap_get(&survey->visited, path.offset);
        survey->varies |=
            earlier && earlier != mark; /* a loop that probes the stack, or alloca on one side */
        if (earlier ||
            !survey->arch->decode(cursor_at(survey->function, path.offset), &instruction))
            return;
        idmap_put(&survey->visited, path.offset, mark);
        apply_since_entry(survey->arch, &path, &instruction);
        if (instruction.effect == EFFECT_JUMP_INDIRECT &&
            (!survey->has_switch || path.sp < survey->at_switch.sp)) {
            survey->has_switch = true;
            survey->at_switch = path;
        }
        if (instruction.effect >= EFFECT_JUMP)
            VEC_PUSH(&survey->after_dead_ends, path.offset + instruction.length);
        if (!advance(&path, &instruction, &survey->later))
            return;
    }
}

/* The cases of a switch are reached through a table, and lie where no jump leads. */
static bool resume_in_switch(struct survey *survey)
{
    while (survey->has_switch && !survey->found && survey->after_dead_ends.count) {
        survey->at_switch.offset = survey->after_dead_ends.items[--survey->after_dead_ends.count];
        if (!idmap_get(&survey->visited, survey->at_switch.offset)) {
            VEC_PUSH(&survey->later, survey->at_switch);
            return true;
        }
    }
    return false;
}

bool flow_frame_since_entry(const struct arch *arch, struct cursor function, size_t offset,
                            struct frame_shape *shape)
{
    struct survey survey = {.arch = arch, .function = function, .target = offset};
    VEC_PUSH(&survey.later, path_from(arch, 0, -arch->call_push_size));
    while (survey.later.count || resume_in_switch(&survey))
        survey_path(&survey, survey.later.items[--survey.later.count]);
    idmap_deinit(&survey.visited);
    VEC_FREE(&survey.later);
    VEC_FREE(&survey.after_dead_ends);
    struct path *path = &survey.at_target;
    /* vfork keeps its return address in a register. */
    const bool return_is_popped =
        path->sp == 0 && path->sp_known && path->last_popped < MAX_REGISTERS;
    if (!survey.found || (path->sp > -arch->call_push_size && !return_is_popped))
        return false;
    *shape = (struct frame_shape){
        .size = (int32_t)-path->sp,
        .size_is_exact = path->sp_known && !survey.varies,
        .cfa_above_fp = path->fp_known ? (int32_t)-path->fp : 0,
    };
    path->link = return_is_popped ? path->last_popped : path->link;
    return describe(arch, path, 0, shape);
}

static void note_store(const struct arch *arch, struct path *path, uint8_t reg, int64_t position)
{
    if ((is_callee_saved(arch, reg) || (is_link_register(arch, reg) && path->link == reg)) &&
        !((path->saved_mask | path->stored_mask) >> reg & 1) && path->sp_known) {
        path->stored_mask |= REGISTER_BIT(reg);
        path->saved[reg] = position;
    }
}

static void note_load(const struct arch *arch, struct path *path, uint8_t reg, int64_t position)
{
    path->fp_known &= reg != arch->fp;
    const bool is_link = is_link_register(arch, reg);
    if (!is_link && !is_callee_saved(arch, reg))
        return;
    const bool was_stored =
        path->sp_known && path->stored_mask >> reg & 1 && path->saved[reg] == position;
    if (is_link)
        path->link = was_stored ? reg : NO_REGISTER;
    if (path->sp_known && position >= path->floor && !was_stored)
        note_slot(path, reg, position);
}

/* The fixed point is the stack pointer at the start. What is popped from above it was saved. */
static bool apply_until_return(const struct arch *arch, struct path *path,
                               const struct instruction *instruction)
{
    const uint8_t reg = instruction->effect == EFFECT_LEAVE ? arch->fp : instruction->reg;
    if (instruction->effect == EFFECT_SP_FROM_FP || instruction->effect == EFFECT_LEAVE) {
        if (!path->fp_known) {
            if (path->from_fp || path->saved_mask >> arch->fp & 1)
                return false;
            *path = (struct path){.offset = path->offset,
                                  .from_fp = true,
                                  .fp_known = true,
                                  .link = NO_REGISTER,
                                  .floor = -MAX_FRAME_SIZE};
        }
        path->sp = path->fp + instruction->amount;
        path->sp_known = true;
    }
    switch (instruction->effect) {
    case EFFECT_PUSH:
        path->sp -= 8;
        path->floor = path->sp_known ? MAX(path->floor, path->sp + 8) : path->floor;
        break;
    case EFFECT_POP:
    case EFFECT_LEAVE:
        note_load(arch, path, reg, path->sp);
        path->sp += 8;
        break;
    case EFFECT_LOAD:
        apply_access(arch, path, instruction, note_load);
        break;
    case EFFECT_STORE:
        apply_access(arch, path, instruction, note_store);
        break;
    case EFFECT_FP_FROM_SP:
        path->fp = path->sp + instruction->amount;
        path->fp_known = path->sp_known;
        break;
    default:
        apply_plainly(arch, path, instruction);
        break;
    }
    return true;
}

bool flow_frame_until_return(const struct arch *arch, struct cursor code, size_t offset,
                             struct frame_shape *shape)
{
    CLEANUP(idmap_deinit) struct idmap visited = {0};
    AUTO_VEC path_vec later = {0};
    VEC_PUSH(&later, path_from(arch, offset, 0));
    while (later.count) {
        struct path path = later.items[--later.count];
        struct instruction instruction;
        while (visited.count < MAX_INSTRUCTIONS_UNTIL_RETURN && !idmap_get(&visited, path.offset) &&
               arch->decode(cursor_at(code, path.offset), &instruction) &&
               apply_until_return(arch, &path, &instruction)) {
            idmap_put(&visited, path.offset, true);
            const bool returns = instruction.effect == EFFECT_RETURN ||
                                 instruction.effect == EFFECT_JUMP_THROUGH_SLOT;
            if (returns && path.sp_known && path.sp >= 0 && path.sp >= path.floor) {
                const int32_t cfa = (int32_t)path.sp + arch->call_push_size;
                *shape = (struct frame_shape){.size = path.from_fp ? arch->call_push_size : cfa,
                                              .size_is_exact = !path.from_fp,
                                              .cfa_above_fp = path.from_fp ? cfa : 0};
                if (arch_has_link_register(arch) && instruction.reg != arch->return_column)
                    path.link = instruction.reg;
                if (describe(arch, &path, cfa, shape))
                    return true;
            }
            if (!advance(&path, &instruction, &later))
                break;
        }
    }
    return false;
}

static bool replaces_link(const struct arch *arch, const struct instruction *instruction)
{
    return instruction->effect == EFFECT_CALL || instruction->effect == EFFECT_CALL_INDIRECT ||
           instruction_loads(instruction, arch->return_column);
}

bool flow_may_leave_by_link(const struct arch *arch, struct cursor function, size_t offset)
{
    enum {
        MAX_INSTRUCTIONS = 256
    };
    CLEANUP(idmap_deinit) struct idmap visited = {0};
    AUTO_VEC u64_vec later = {0};
    VEC_PUSH(&later, offset);
    while (later.count && visited.count < MAX_INSTRUCTIONS) {
        const uint64_t at = later.items[--later.count];
        struct instruction each;
        if (idmap_get(&visited, at) || !arch->decode(cursor_at(function, at), &each) ||
            replaces_link(arch, &each))
            continue;
        idmap_put(&visited, at, true);
        const bool jumps = each.effect == EFFECT_BRANCH || each.effect == EFFECT_JUMP;
        const uint64_t target = at + each.length + (uint64_t)each.amount;
        if (each.effect == EFFECT_RETURN || each.effect == EFFECT_JUMP_THROUGH_SLOT ||
            (jumps && target >= function.left))
            return true;
        if (jumps)
            VEC_PUSH(&later, target);
        if (each.effect < EFFECT_JUMP)
            VEC_PUSH(&later, at + each.length);
    }
    return false;
}

bool flow_is_dead_end(const struct arch *arch, struct cursor code)
{
    enum {
        MAX_INSTRUCTIONS = 6
    };
    struct instruction each;
    bool has_called = false;
    for (int i = 0; i < MAX_INSTRUCTIONS && arch->decode(code, &each); i++) {
        if (has_called || each.effect >= EFFECT_BRANCH)
            return has_called && each.effect == EFFECT_TRAP;
        has_called = each.effect >= EFFECT_CALL;
        cursor_take(&code, each.length);
    }
    return has_called && !code.left;
}

bool flow_list_exits(const struct arch *arch, struct cursor function, u64_vec *offsets)
{
    struct instruction instruction;
    for (size_t offset = 0; arch->decode(cursor_at(function, offset), &instruction);) {
        offset += instruction.length;
        const uint64_t target = offset + (uint64_t)instruction.amount;
        if (instruction.effect == EFFECT_JUMP_THROUGH_SLOT ||
            instruction.effect == EFFECT_JUMP_INDIRECT)
            return false;
        if ((instruction.effect == EFFECT_JUMP || instruction.effect == EFFECT_BRANCH) &&
            target >= function.left)
            VEC_PUSH(offsets, target);
    }
    return true;
}
