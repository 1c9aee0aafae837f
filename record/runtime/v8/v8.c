/*
 * JavaScript's frames lie on the native stack, in runs that each begin with a call from native
 * code. All keep frame pointers, and a run ends at the first that returns to native code. Below its
 * record, a function's frame has a context and the closure, and any other a number for its type.
 * Only the innermost code may have no frame: its caller is then found near the stack pointer.
 */
#include "record/runtime/v8/v8.h"

#include "record/runtime/v8/v8_code.h"

/* In bytes below a frame's record. */
enum {
    TYPE_OR_CONTEXT = 8,
    CLOSURE = 16,
    SAVED_SP = 16, /* in a frame that leaves for native code */
    BYTECODE = 32,
    BYTECODE_OFFSET = 40,
};

enum {
    TYPE_ENTRY = 1,
    TYPE_ENTRY_TO_CONSTRUCT = 2,
    MAX_TYPE = 64,
};

enum code_kind {
    CODE_NATIVE,
    CODE_BUILTIN,
    CODE_COMPILED,
};

#define WINDOW_SHIFT 24
#define PUSHED_WORDS 3
#define MAX_SEARCH_WORDS 64
#define MAX_TRIALS 64
#define MAX_EXIT_FRAME 1024
#define MAX_NATIVE_BYTES (256 * KIB)

struct run {
    struct script_walk *walk;
    uint64_t sp; /* nothing below it is the frame's */
    int trials_left;
    struct bridge bridge;
};

static uint64_t word_at(const struct run *run, uint64_t address)
{
    return address >= run->sp ? script_walk_stack_word(run->walk, address) : 0;
}

static uint64_t pc_at(const struct run *run, uint64_t address)
{
    return word_at(run, address) & arch_native()->code_address_mask;
}

static enum code_kind kind_of(const struct script_walk *walk, uint64_t pc)
{
    const struct script_process *process = walk->process;
    if (pc >= process->code_start && pc < process->code_end)
        return pc - process->bias >= v8_at(walk, V8_BUILTINS_START) &&
                       pc - process->bias < v8_at(walk, V8_BUILTINS_END)
                   ? CODE_BUILTIN
                   : CODE_NATIVE;
    const size_t begun = VEC_COUNT_UP_TO(walk->libraries, start, pc);
    if (begun && pc < walk->libraries->items[begun - 1].end)
        return walk->libraries->items[begun - 1].is_runtime ? CODE_BUILTIN : CODE_NATIVE;
    return may_be_pointer(pc) ? CODE_COMPILED : CODE_NATIVE;
}

/* Any word on a stack might be an address of code. Those near some that was seen are worth a look.
 */
static bool is_near_code(const struct script_walk *walk, uint64_t address)
{
    const struct v8_process *v8 = v8_of(walk);
    for (size_t i = 0; i < MIN(v8->window_count, (size_t)MAX_CODE_WINDOWS); i++)
        if (v8->windows[i] == address >> WINDOW_SHIFT)
            return kind_of(walk, address) == CODE_COMPILED;
    return false;
}

static struct js_slots slots_of(const struct run *run, uint64_t fp)
{
    const uint64_t closure = word_at(run, fp - CLOSURE), bytecode = word_at(run, fp - BYTECODE);
    if (!v8_is_object(word_at(run, fp - TYPE_OR_CONTEXT)) || !v8_is_object(closure))
        return (struct js_slots){0};
    return (struct js_slots){closure, v8_is_object(bytecode) ? bytecode : 0};
}

static const struct js_point *compiled_point(struct run *run, uint64_t fp, uint64_t pc,
                                             bool is_leaf)
{
    struct v8_process *v8 = v8_of(run->walk);
    const struct js_point *point =
        js_point_in_machine_code(run->walk, slots_of(run, fp), pc, is_leaf);
    if (point && !is_near_code(run->walk, pc))
        v8->windows[v8->window_count++ % MAX_CODE_WINDOWS] = pc >> WINDOW_SHIFT;
    return point;
}

static uint64_t type_of(const struct run *run, uint64_t fp)
{
    const uint64_t marker = word_at(run, fp - TYPE_OR_CONTEXT);
    return marker % 2 == 0 && marker / 2 < MAX_TYPE ? marker / 2 : 0;
}

static void doubt(struct run *run)
{
    run->bridge.kind = run->bridge.kind == BRIDGE_SURE ? BRIDGE_GUESSED : run->bridge.kind;
}

/* In the innermost frame, registers have the offset that the frame gets only for calls. */
static const struct js_point *interpreted_point(struct run *run, uint64_t fp, bool is_leaf)
{
    struct script_walk *walk = run->walk;
    const struct js_slots slots = slots_of(run, fp);
    const uint64_t saved = word_at(run, fp - BYTECODE_OFFSET),
                   *registers = walk->event->sample.registers,
                   start = v8_at(walk, V8_BYTECODE_DATA) - 1,
                   live = registers[v8_at(walk, V8_OFFSET_REGISTER) % MAX_REGISTERS];
    if (!slots.bytecode || !saved || !v8_is_integer(saved))
        return NULL;
    const bool is_live =
        is_leaf && live - start < MIB &&
        registers[v8_at(walk, V8_BYTECODE_REGISTER) % MAX_REGISTERS] == slots.bytecode;
    return js_point_in_bytecode(walk, slots, (int64_t)((is_live ? live : saved >> 32) - start));
}

/* With no place in its code, a function's inlined calls are not known. */
static bool add_closure(struct run *run, uint64_t fp, bool is_compiled)
{
    const struct js_function *function =
        js_function_of_closure(run->walk, slots_of(run, fp).closure);
    if (is_compiled && (!function || function->script))
        doubt(run);
    if (!function)
        return !is_compiled ||
               script_walk_add_marker(run->walk, &language_javascript, "[unknown]", fp);
    const struct script_frame frame = js_frame_at(function, -1);
    return script_walk_add(run->walk, (struct frame_slice){1, &frame}, fp);
}

/* `pc` is where the frame's callee returns to. */
static bool add_frame(struct run *run, uint64_t fp, uint64_t pc)
{
    const uint64_t type = type_of(run, fp), closure = slots_of(run, fp).closure;
    const bool is_compiled = kind_of(run->walk, pc) == CODE_COMPILED;
    if (type == v8_at(run->walk, V8_FRAME_WASM))
        return script_walk_add_marker(run->walk, &language_javascript, "[WebAssembly]", fp);
    if (!closure)
        return true;
    const struct js_point *point =
        is_compiled ? compiled_point(run, fp, pc, false) : interpreted_point(run, fp, false);
    if (point && is_compiled)
        js_point_confirm(run->walk, point, closure);
    if (!point && is_compiled) /* the routines may have been copied, and not mapped */
        point = interpreted_point(run, fp, false);
    return point ? script_walk_add(run->walk, point->frames, fp)
                 : add_closure(run, fp, is_compiled);
}

/* From a frame that has been added, whose code is at `pc`, to the run's start. */
static bool walk_callers(struct run *run, uint64_t fp, uint64_t pc)
{
    for (;;) {
        const uint64_t caller_pc = pc_at(run, fp + 8), caller_fp = word_at(run, fp),
                       type = type_of(run, fp);
        if (!caller_pc)
            return false;
        if (kind_of(run->walk, caller_pc) == CODE_NATIVE) {
            /* Native code calls regular expressions without an entry frame. */
            const bool is_start =
                type == TYPE_ENTRY || type == TYPE_ENTRY_TO_CONSTRUCT ||
                (kind_of(run->walk, pc) == CODE_COMPILED && !slots_of(run, fp).closure);
            run->bridge.record = is_start ? fp : 0;
            return is_start;
        }
        if (caller_fp <= fp || caller_fp % 8 || !add_frame(run, caller_fp, caller_pc))
            return false;
        fp = caller_fp;
        pc = caller_pc;
    }
}

/* Whether the word is where a callee with no frame returns to, in the frame's own function. */
static const struct js_point *return_into(struct run *run, uint64_t fp, uint64_t word)
{
    const uint64_t pc = word & arch_native()->code_address_mask,
                   closure = slots_of(run, fp).closure;
    const struct js_point *point =
        is_near_code(run->walk, pc) ? compiled_point(run, fp, pc, false) : NULL;
    if (point)
        js_point_confirm(run->walk, point, 0);
    return point && point->code->function == js_function_of_closure(run->walk, closure) ? point
                                                                                        : NULL;
}

static const struct js_point *search_return(struct run *run, uint64_t fp, size_t first, size_t end)
{
    const struct js_point *point = NULL;
    for (uint64_t slot = run->sp + 8 * first; !point && slot < MIN(fp - CLOSURE, run->sp + 8 * end);
         slot += 8)
        point = return_into(run, fp, word_at(run, slot));
    return point;
}

/* The frame at the frame pointer, when the innermost code has none or is the interpreter's. */
static bool add_frame_below_leaf(struct run *run, uint64_t fp)
{
    const struct arch *arch = arch_native();
    const uint64_t *registers = run->walk->event->sample.registers;
    if (!slots_of(run, fp).closure)
        return add_frame(run, fp, 0);
    const struct js_point *point =
        arch_has_link_register(arch) ? return_into(run, fp, registers[arch->return_column]) : NULL;
    point = point ? point : search_return(run, fp, 0, PUSHED_WORDS);
    point = point ? point : interpreted_point(run, fp, true);
    for (size_t reg = 0; !point && reg < arch->register_count; reg++)
        point = reg == arch->pc ? NULL : return_into(run, fp, registers[reg]);
    point = point ? point : search_return(run, fp, PUSHED_WORDS, MAX_SEARCH_WORDS);
    return point ? script_walk_add(run->walk, point->frames, fp) : add_closure(run, fp, false);
}

static bool add_leaf(struct run *run, uint64_t fp, uint64_t pc)
{
    const uint64_t closure = slots_of(run, fp).closure;
    const bool is_compiled = kind_of(run->walk, pc) == CODE_COMPILED &&
                             type_of(run, fp) != v8_at(run->walk, V8_FRAME_WASM);
    const struct js_point *point = is_compiled ? compiled_point(run, fp, pc, true) : NULL;
    if (!point)
        return add_frame_below_leaf(run, fp);
    const struct js_function *own = point->code->function;
    const bool has_frame =
        !point->unfinished && (!own || fp - run->sp < CLOSURE ||
                               (closure && js_function_of_closure(run->walk, closure) == own));
    js_point_confirm(run->walk, point, has_frame ? closure : 0);
    return script_walk_add(run->walk, point->frames, has_frame ? fp : run->sp) &&
           (has_frame || add_frame_below_leaf(run, fp));
}

static bool is_exit_frame(const struct run *run, uint64_t fp)
{
    const uint64_t saved_sp = word_at(run, fp - SAVED_SP);
    return type_of(run, fp) && fp - saved_sp < MAX_EXIT_FRAME &&
           kind_of(run->walk, pc_at(run, saved_sp - 8)) == CODE_BUILTIN;
}

static bool try_run(struct run *run, uint64_t fp, uint64_t pc, struct bridge bridge)
{
    struct script_walk *walk = run->walk;
    const size_t count = walk->frames.count;
    run->bridge = bridge;
    /* A routine with no frame may call native code directly. */
    struct run callee = *run;
    callee.sp = bridge.start;
    const bool is_added = slots_of(run, fp).closure && kind_of(walk, pc) == CODE_BUILTIN
                              ? add_frame_below_leaf(&callee, fp)
                              : add_frame(run, fp, pc);
    if (is_added && walk_callers(run, fp, pc))
        return true;
    /* Frames that only run past a limit, or off the end of a stack that was cut, are still true. */
    if (walk->frames.count > count &&
        (walk->frames.count + MAX_INLINING > MAX_SCRIPT_FRAMES ||
         walk->event->sample.flags & (SAMPLE_CUT_MOVED | SAMPLE_CUT_DENIED | SAMPLE_CUT_BOUND)))
        return true;
    walk->frames.count = count;
    return false;
}

/* node's own code keeps frame pointers. Other native code may not, and a blocked thread shows none.
 */
static bool find_run(struct run *run, uint64_t fp)
{
    uint64_t floor = run->sp;
    for (uint64_t pc; fp >= floor && (pc = pc_at(run, fp + 8)); fp = word_at(run, fp)) {
        if (kind_of(run->walk, pc) != CODE_NATIVE) {
            if (word_at(run, fp) > fp &&
                try_run(run, word_at(run, fp), pc, (struct bridge){.start = fp + 16}))
                return true;
            floor = run->sp;
            break;
        }
        floor = fp + 16;
    }
    const uint64_t end =
        MIN(stack_region_end(&run->walk->event->sample.regions[0]), floor + MAX_NATIVE_BYTES);
    for (fp = floor + SAVED_SP; fp < end && run->trials_left > 0; fp += 8) {
        if (!is_exit_frame(run, fp))
            continue;
        const uint64_t sp = word_at(run, fp - SAVED_SP);
        run->trials_left--;
        if (try_run(run, fp, pc_at(run, sp - 8),
                    (struct bridge){.start = sp, .kind = BRIDGE_SEARCHED}))
            return true;
    }
    return false;
}

/* Native code that makes no frame, as much of the C library, may be called with no exit frame. */
static bool walk_from_native_leaf(struct run *run, uint64_t fp)
{
    const struct arch *arch = arch_native();
    const uint64_t caller = pc_at(run, fp + 8);
    if (!caller || kind_of(run->walk, caller) == CODE_NATIVE ||
        (!type_of(run, fp) && !slots_of(run, fp).closure))
        return false;
    for (uint64_t slot = run->sp - 8 * arch_has_link_register(arch);
         slot < MIN(fp, run->sp + 8 * MAX_SEARCH_WORDS); slot += 8) {
        const uint64_t pc =
            slot < run->sp
                ? run->walk->event->sample.registers[arch->return_column] & arch->code_address_mask
                : pc_at(run, slot);
        if ((kind_of(run->walk, pc) == CODE_BUILTIN || return_into(run, fp, pc)) &&
            try_run(run, fp, pc, (struct bridge){.start = slot + 8, .kind = BRIDGE_SEARCHED}))
            return true;
    }
    return false;
}

static bool walk_first_run(struct run *run)
{
    const struct arch *arch = arch_native();
    const uint64_t *registers = run->walk->event->sample.registers;
    const uint64_t pc = registers[arch->pc], fp = registers[arch->fp];
    if (kind_of(run->walk, pc) == CODE_NATIVE)
        return walk_from_native_leaf(run, fp) || find_run(run, fp);
    run->bridge = (struct bridge){.start = run->sp};
    if (fp >= run->sp && fp % 8 == 0 && add_leaf(run, fp, pc) && walk_callers(run, fp, pc))
        return true;
    /* It may be the entry itself, with no frame yet; or code that is not V8's at all. */
    return run->walk->frames.count || find_run(run, fp);
}

static void walk_runs(struct script_walk *walk)
{
    struct run run = {
        .walk = walk, .sp = walk->event->sample.regions[0].start, .trials_left = MAX_TRIALS};
    for (bool found = walk_first_run(&run); found;) {
        script_walk_add_bridge(walk, run.bridge);
        const uint64_t record = run.bridge.record, fp = word_at(&run, record);
        run.sp = record + 16;
        found = !walk->is_cut && find_run(&run, fp);
    }
}

static bool walk_thread(struct script_walk *walk)
{
    script_walk_verified(walk, walk_runs);
    return !walk->remote.denied;
}

static struct script_process *create(const struct runtime_image *binary)
{
    const struct v8_layout *layout = v8_layout_for(binary->major, binary->minor);
    if (!layout)
        return NULL;
    struct v8_process *v8 = NEW(struct v8_process);
    v8->base.generates_code = true;
    v8->layout = layout;
    for (size_t i = 0; i < V8_FACT_COUNT; i++)
        v8->at[i] = layout->measured.at[i] ? layout->measured.at[i] : binary->facts[i];
    return &v8->base;
}

const struct runtime_ops v8_ops = {.create = create, .walk = walk_thread, .needs_libraries = true};
