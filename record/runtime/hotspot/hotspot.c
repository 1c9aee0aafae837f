/*
 * Java's frames lie on the native stack, in runs that each begin with a call from native code. A
 * compiled frame has a fixed size, and an interpreted one keeps the frame pointer. Compiled code
 * uses that register for anything, but saves it, so it is carried along. In the innermost frame
 * neither may hold: then candidates for the caller are tried, and one counts only if the walk from
 * it gets to the run's start, with each return address just after a call.
 */
#include "record/runtime/hotspot/hotspot.h"

#include "record/runtime/hotspot/hotspot_code.h"
#include "record/runtime/hotspot/hotspot_methods.h"
#include "record/runtime/hotspot/hotspot_threads.h"
#include "symbol/runtime/hotspot.h"

/* An interpreted frame, in bytes below its frame pointer. */
enum {
    CALLER_SP = 8,
    SP_IN_CALL = 16, /* 0 unless it is calling Java */
    METHOD = 24,
    NEAREST_POSITION = 56, /* it depends on the version and the CPU */
    FARTHEST_POSITION = 72,
};

#define MAX_TRIALS 48
#define MAX_PUSHED_BYTES 64      /* by code that keeps no frame */
#define MAX_STUB_BYTES (4 * KIB) /* it may have saved every register */
#define MAX_NATIVE_BYTES (16 * KIB)

struct machine_frame {
    uint64_t pc, sp, fp;
};

/* How a walk has come by a frame's address. */
enum origin {
    FROM_JAVA,  /* a method returns to it */
    FROM_OTHER, /* a stub does, or it is only a candidate */
    FROM_NOTE,  /* the runtime says that the frame stands there */
};

struct run {
    struct script_walk *walk;
    const struct jvm *jvm;
    int trials_left;
    struct bridge bridge;
    bool ends_in_call; /* and not in an upcall, which tells nothing of the next run */
};

static uint64_t word_at(const struct run *run, uint64_t address)
{
    return script_walk_stack_word(run->walk, address);
}

static uint64_t pc_at(const struct run *run, uint64_t address)
{
    return word_at(run, address) & arch_native()->code_address_mask;
}

static const uint64_t *registers_of(const struct run *run)
{
    return run->walk->event->sample.registers;
}

static bool is_interpreter(const struct run *run, uint64_t pc)
{
    return stack_span_holds(run->jvm->interpreter, pc);
}

static struct machine_frame by_record(const struct run *run, uint64_t record)
{
    return (struct machine_frame){pc_at(run, record + 8), record + 16, word_at(run, record)};
}

/* The innermost frame keeps its position in a register, and saves it only for calls. */
static int64_t position_in(const struct run *run, const struct java_method *method, uint64_t fp,
                           bool is_leaf)
{
    for (size_t reg = 0; is_leaf && reg < arch_native()->register_count; reg++)
        if (arch_native()->callee_saved & REGISTER_BIT(reg) &&
            registers_of(run)[reg] - method->bytecode < method->size)
            return (int64_t)(registers_of(run)[reg] - method->bytecode);
    for (uint64_t slot = fp - NEAREST_POSITION; slot >= fp - FARTHEST_POSITION; slot -= 8)
        if (word_at(run, slot) - method->bytecode < method->size)
            return (int64_t)(word_at(run, slot) - method->bytecode);
    return -1;
}

static bool step_interpreted(struct run *run, struct machine_frame *at, bool is_leaf)
{
    const uint64_t fp = at->fp, caller_sp = word_at(run, fp - CALLER_SP);
    struct machine_frame caller = by_record(run, fp);
    /* Its own variables lie between its record and the caller, whose frame they may overlap. */
    caller.sp = is_interpreter(run, caller.pc) || caller.pc == run->jvm->call_return ? caller.sp
                                                                                     : caller_sp;
    if (fp < at->sp + METHOD || caller.sp <= fp || !stack_span_holds(run->jvm->code, caller.pc))
        return false;
    const struct java_method *method = java_method_at(run->walk, word_at(run, fp - METHOD));
    if (!method)
        return false;
    const int64_t position = position_in(run, method, fp, is_leaf);
    if (position < 0 && method->size && !is_leaf)
        return false;
    const struct script_frame frame = java_frame_at(method, position);
    *at = caller;
    return script_walk_add(run->walk, (struct frame_slice){1, &frame}, fp);
}

static struct machine_frame leave(const struct run *run, struct machine_frame at,
                                  const struct frame_exit *exit)
{
    const struct arch *arch = arch_native();
    return (struct machine_frame){
        exit->is_in_link ? registers_of(run)[arch->return_column] & arch->code_address_mask
                         : pc_at(run, at.sp + (uint64_t)exit->return_offset),
        at.sp + (uint64_t)exit->size,
        exit->fp_offset < 0 ? at.fp : word_at(run, at.sp + (uint64_t)exit->fp_offset)};
}

static const struct code_point *return_point(struct run *run, struct machine_frame at)
{
    const struct code_point *point = hotspot_point_at(run->walk, at.pc, false);
    if (!point || !point->is_deoptimized)
        return point;
    const struct code_point *original =
        hotspot_point_at(run->walk, pc_at(run, at.sp + point->blob->original_pc), false);
    return original && original->blob == point->blob && !original->is_deoptimized ? original : NULL;
}

static bool search_from(struct run *run, struct machine_frame at);

static bool end_run(struct run *run, struct machine_frame at, bool in_call)
{
    const uint64_t caller = pc_at(run, at.fp + 8);
    if (at.fp < at.sp || !caller || stack_span_holds(run->jvm->code, caller) ||
        (in_call && !hotspot_call_at(run->walk, at.fp)))
        return false;
    run->bridge.record = at.fp;
    run->ends_in_call = in_call;
    return true;
}

/* Only a virtual thread's frame returns into the routines. Its callers are still in the heap. */
static bool step_over_heap_frames(struct run *run, struct machine_frame *at)
{
    const struct machine_frame caller = by_record(run, at->fp);
    if (at->fp < at->sp ||
        !script_walk_add_marker(run->walk, &language_java, SCRIPT_GAP_NAME, at->fp))
        return false;
    *at = caller;
    return true;
}

/* Frames that only run past a limit, or off the end of a stack that was cut, are still true. */
static bool has_run_out(struct run *run, struct machine_frame at)
{
    const struct sample_event *sample = &run->walk->event->sample;
    const uint64_t reached =
                       is_interpreter(run, at.pc) || at.pc == run->jvm->call_return ? at.fp : at.sp,
                   end = stack_region_end(&sample->regions[0]);
    run->bridge.record = 0;
    return run->walk->frames.count + MAX_INLINING > MAX_SCRIPT_FRAMES ||
           (sample->flags & (SAMPLE_CUT_MOVED | SAMPLE_CUT_DENIED | SAMPLE_CUT_BOUND) &&
            reached + KIB - end < 2 * KIB);
}

static enum origin origin_past(const struct code_point *point)
{
    return point->blob->kind == BLOB_METHOD ? FROM_JAVA : FROM_OTHER;
}

static bool walk_run(struct run *run, struct machine_frame at, enum origin origin)
{
    for (;;) {
        if (at.pc == run->jvm->call_return)
            return end_run(run, at, true) || has_run_out(run, at);
        if (is_interpreter(run, at.pc)) {
            if (!step_interpreted(run, &at, false))
                break;
            origin = FROM_JAVA;
            continue;
        }
        const struct code_point *point = return_point(run, at);
        if (!point)
            break;
        if (point->blob->kind == BLOB_UPCALL)
            return end_run(run, at, false);
        if (point->blob->kind == BLOB_ROUTINES && origin == FROM_JAVA && !point->follows_call) {
            if (!step_over_heap_frames(run, &at))
                break;
            continue;
        }
        if ((!point->follows_call && origin != FROM_NOTE) ||
            !script_walk_add(run->walk, point->frames, at.sp))
            break;
        if (!point->exit.is_known)
            return search_from(run, at);
        at = leave(run, at, &point->exit);
        origin = origin_past(point);
    }
    return has_run_out(run, at);
}

/* Keeps the frames only if they lead to the run's start. */
static bool try_as(struct run *run, struct machine_frame at, enum origin origin)
{
    if (!stack_span_holds(run->jvm->code, at.pc) || run->trials_left <= 0)
        return false;
    run->trials_left--;
    const size_t count = run->walk->frames.count;
    const enum bridge_kind kind = run->bridge.kind;
    if (walk_run(run, at, origin))
        return true;
    run->walk->frames.count = count;
    run->bridge.kind = kind;
    return false;
}

static bool try_from(struct run *run, struct machine_frame at)
{
    return try_as(run, at, FROM_OTHER);
}

/* The slot of the first return address above `at.sp` that leads to the run's start, or 0. */
static uint64_t search_slots(struct run *run, struct machine_frame at, uint64_t reach)
{
    const uint64_t end = stack_region_end(&run->walk->event->sample.regions[0]);
    for (uint64_t slot = at.sp; slot < end && slot - at.sp < reach; slot += 8) {
        const struct machine_frame saved = by_record(run, slot - 8),
                                   kept = {saved.pc, saved.sp, at.fp};
        /* A compiled caller has its own copy of the frame pointer. */
        const bool needs_fp = is_interpreter(run, saved.pc) || saved.pc == run->jvm->call_return;
        if ((needs_fp && at.fp > slot && try_from(run, kept)) || try_from(run, saved))
            return slot;
    }
    return 0;
}

/* Whether the frame pointer is a stub's own, and not left over from an interpreted caller. */
static bool has_stub_record(struct run *run, struct machine_frame at)
{
    return at.fp - at.sp < MAX_STUB_BYTES &&
           (at.fp - at.sp < METHOD ||
            word_at(run, at.fp - CALLER_SP) + MAX_STUB_BYTES - at.fp > 2 * MAX_STUB_BYTES ||
            !java_method_at(run->walk, word_at(run, at.fp - METHOD)));
}

/* A stub has no frame, or a conventional one. Any other finding is a guess. */
static bool search_from(struct run *run, struct machine_frame at)
{
    const bool has_record = has_stub_record(run, at);
    uint64_t slot = search_slots(run, at, MAX_PUSHED_BYTES);
    if (!slot && has_record && try_from(run, by_record(run, at.fp)))
        return true;
    if (!slot)
        slot = search_slots(run, (struct machine_frame){0, at.sp + MAX_PUSHED_BYTES, at.fp},
                            MAX_STUB_BYTES);
    if (slot && slot != at.sp && slot != at.fp + 8 && run->bridge.kind == BRIDGE_SURE)
        run->bridge.kind = BRIDGE_GUESSED;
    return slot;
}

static bool try_link(struct run *run, struct machine_frame at)
{
    const struct arch *arch = arch_native();
    at.pc = registers_of(run)[arch->return_column] & arch->code_address_mask;
    return arch_has_link_register(arch) && !is_interpreter(run, at.pc) && try_from(run, at);
}

/*
 * While the interpreter makes or drops a frame, the frame pointer is an outer frame's. A compiled
 * caller would be skipped. Its address and stack pointer are then in registers, or just pushed.
 */
static bool try_compiled_caller(struct run *run, struct machine_frame at)
{
    enum {
        PUSHED = 3
    };
    const struct arch *arch = arch_native();
    const uint64_t *registers = registers_of(run),
                   end = stack_region_end(&run->walk->event->sample.regions[0]);
    for (size_t i = 0; i < (size_t)PUSHED + arch->register_count; i++) {
        const uint64_t slot = at.sp + 8 * i,
                       pc = (i < PUSHED ? word_at(run, slot) : registers[i - PUSHED]) &
                            arch->code_address_mask;
        if (!stack_span_holds(run->jvm->code, pc) || is_interpreter(run, pc))
            continue;
        const struct code_point *point = hotspot_point_at(run->walk, pc, false);
        const bool is_call = pc == run->jvm->call_return;
        if (!is_call && (!point || point->blob->kind != BLOB_METHOD || !point->follows_call))
            continue;
        if (is_call && (try_from(run, (struct machine_frame){pc, at.sp, at.fp}) ||
                        try_from(run, (struct machine_frame){pc, at.sp, word_at(run, at.fp)})))
            return true;
        for (size_t reg = 0; reg < arch->register_count && !is_call; reg++)
            if (reg != arch->sp && reg != arch->fp && registers[reg] >= at.sp &&
                registers[reg] < end &&
                try_from(run, (struct machine_frame){pc, registers[reg], at.fp}))
                return true;
        if (!is_call &&
            try_from(run, (struct machine_frame){pc, i < PUSHED ? slot + 8 : at.sp, at.fp}))
            return true;
    }
    return false;
}

static bool try_interpreted_leaf(struct run *run, struct machine_frame at)
{
    const size_t count = run->walk->frames.count;
    if (step_interpreted(run, &at, true) && walk_run(run, at, FROM_JAVA))
        return true;
    run->walk->frames.count = count;
    return false;
}

static bool walk_from_interpreter(struct run *run, struct machine_frame at)
{
    const bool is_calling = word_at(run, at.fp - SP_IN_CALL);
    if (!is_calling && try_interpreted_leaf(run, at))
        return true;
    run->bridge.kind = BRIDGE_GUESSED;
    if (try_compiled_caller(run, at))
        return true;
    run->bridge.kind = BRIDGE_SURE;
    if (is_calling && try_interpreted_leaf(run, at))
        return true;
    /* The frame has its record, and not yet its method. */
    struct machine_frame caller = by_record(run, at.fp);
    caller.sp = is_interpreter(run, caller.pc) ? caller.sp : word_at(run, at.fp - CALLER_SP);
    if (at.fp - at.sp < METHOD && try_from(run, caller))
        return true;
    run->bridge.kind = BRIDGE_GUESSED;
    return search_from(run, at);
}

static bool walk_from_leaf(struct run *run, struct machine_frame at)
{
    if (is_interpreter(run, at.pc))
        return walk_from_interpreter(run, at);
    const struct code_point *point = hotspot_point_at(run->walk, at.pc, true);
    if (!point || !script_walk_add(run->walk, point->frames, at.sp))
        return false;
    if (point->frames.count && !run->jvm->flags.debug_non_safepoints)
        run->walk->note =
            "Java's inlined methods and lines are approximate in the innermost frame; "
            "for exact ones, start it with -XX:+UnlockDiagnosticVMOptions "
            "-XX:+DebugNonSafepoints";
    if (point->exit.is_known && try_as(run, leave(run, at, &point->exit), origin_past(point)))
        return true;
    if (at.fp + 16 - at.sp == point->blob->frame_size && !point->frames.count &&
        try_from(run, by_record(run, at.fp)))
        return true;
    if (point->frames.count)
        run->bridge.kind = BRIDGE_GUESSED;
    /* In the stub that calls Java, the frame pointer is its own. */
    return try_link(run, at) || (point->blob->kind == BLOB_ROUTINES && end_run(run, at, true)) ||
           search_from(run, at);
}

static struct machine_frame noted_frame(const struct run *run, uint64_t sp, uint64_t fp,
                                        uint64_t pc)
{
    return (struct machine_frame){pc ? pc & arch_native()->code_address_mask : pc_at(run, sp - 8),
                                  sp, fp};
}

static bool walk_from_note(struct run *run, struct machine_frame at)
{
    const size_t count = run->walk->frames.count;
    const uint64_t floor = run->bridge.start;
    run->bridge.start = at.sp;
    if (at.sp >= floor && at.sp % 8 == 0 && walk_run(run, at, FROM_NOTE))
        return true;
    run->walk->frames.count = count;
    run->bridge = (struct bridge){.start = floor};
    return false;
}

/* A short call to native code leaves no note. HotSpot's own code keeps frame pointers. */
static bool search_native_frames(struct run *run, uint64_t fp)
{
    const struct arch *arch = arch_native();
    const uint64_t sp = run->bridge.start;
    for (uint64_t floor = sp; fp >= floor && word_at(run, fp + 8);
         floor = fp + 16, fp = word_at(run, fp)) {
        run->bridge.start = fp + 16;
        if (try_from(run, by_record(run, fp)))
            return true;
    }
    run->bridge = (struct bridge){.start = sp, .kind = BRIDGE_SEARCHED};
    const struct machine_frame at = {0, sp, registers_of(run)[arch->fp]};
    if (!run->walk->bridges.count && try_link(run, at))
        return true;
    run->bridge.start = search_slots(run, at, MAX_NATIVE_BYTES) + 8;
    return run->bridge.start > 8;
}

/* HotSpot's handlers run on the thread's own stack, for null checks and safepoints. */
static bool walk_from_signal(struct run *run)
{
    const struct arch *arch = arch_native();
    const struct stack_region *stack = &run->walk->event->sample.regions[0];
    struct signal_context context;
    size_t index = 0;
    if (!arch->find_signal_frame(stack->words, MIN(stack->word_count, MAX_NATIVE_BYTES / 8),
                                 stack->start, &index, &context))
        return false;
    const struct machine_frame at = {context.registers[arch->pc], context.registers[arch->sp],
                                     context.registers[arch->fp]};
    run->bridge = (struct bridge){.start = at.sp, .kind = BRIDGE_SEARCHED};
    const bool found = stack_span_holds(run->jvm->code, at.pc) && at.sp > stack->start &&
                       at.sp % 8 == 0 && walk_from_leaf(run, at);
    run->bridge.kind = BRIDGE_SEARCHED;
    run->walk->frames.count = found ? run->walk->frames.count : 0;
    return found;
}

static bool walk_first_run(struct run *run)
{
    const struct arch *arch = arch_native();
    struct script_walk *walk = run->walk;
    const struct machine_frame at = {registers_of(run)[arch->pc], registers_of(run)[arch->sp],
                                     registers_of(run)[arch->fp]};
    run->bridge.start = at.sp;
    const struct code_point *leaf =
        is_interpreter(run, at.pc) ? NULL : hotspot_point_at(walk, at.pc, true);
    if (stack_span_holds(run->jvm->code, at.pc) && (!leaf || leaf->blob->kind != BLOB_NATIVE)) {
        walk_from_leaf(run, at);
        return true;
    }
    const uint64_t thread = hotspot_thread(walk), anchor = thread + jvm_at(walk, JVM_THREAD_ANCHOR);
    if (!thread)
        return false;
    const uint64_t noted_sp = jvm_read(walk, anchor, JVM_ANCHOR_SP);
    if (noted_sp &&
        walk_from_note(run, noted_frame(run, noted_sp, jvm_read(walk, anchor, JVM_ANCHOR_FP),
                                        jvm_read(walk, anchor, JVM_ANCHOR_PC))))
        return true;
    return search_native_frames(run, at.fp) || walk_from_signal(run);
}

/* A call into Java keeps the note of the run before it. */
static bool walk_next_run(struct run *run)
{
    const struct script_walk *walk = run->walk;
    const uint64_t record = run->bridge.record,
                   anchor = hotspot_call_at(walk, record) + jvm_at(walk, JVM_CALL_ANCHOR);
    run->bridge = (struct bridge){.start = record + 16};
    if (!run->ends_in_call)
        return search_native_frames(run, word_at(run, record));
    const struct machine_frame at =
        noted_frame(run, word_at(run, anchor + jvm_at(walk, JVM_ANCHOR_SP)),
                    word_at(run, anchor + jvm_at(walk, JVM_ANCHOR_FP)),
                    word_at(run, anchor + jvm_at(walk, JVM_ANCHOR_PC)));
    if (at.sp < run->bridge.start || at.sp % 8 ||
        at.sp >= stack_region_end(&walk->event->sample.regions[0]))
        return false;
    run->bridge.start = at.sp;
    walk_run(run, at, FROM_NOTE);
    return true;
}

static void walk_runs(struct script_walk *walk)
{
    struct run run = {.walk = walk, .jvm = jvm_of(walk), .trials_left = MAX_TRIALS};
    for (bool found = walk_first_run(&run); found; found = !walk->is_cut && walk_next_run(&run))
        script_walk_add_bridge(walk, run.bridge);
}

static bool walk_thread(struct script_walk *walk)
{
    const enum jvm_state state = jvm_learn(walk);
    if (state != JVM_READY)
        return state == JVM_STARTING;
    script_walk_verified(walk, walk_runs);
    if (walk->wants_thread_name && walk->frames.count)
        hotspot_read_thread_name(walk, hotspot_thread(walk));
    return !walk->remote.denied;
}

static struct script_process *create(const struct runtime_image *binary)
{
    if (binary->major < FIRST_JAVA || binary->major > LAST_JAVA)
        return NULL;
    struct jvm *jvm = NEW(struct jvm);
    jvm->base.generates_code = true;
    return &jvm->base;
}

const struct runtime_ops hotspot_ops = {.create = create, .walk = walk_thread};
