#include "record/runtime/ruby/ruby.h"

#include "record/runtime/ruby/ruby_code.h"
#include "record/runtime/ruby/ruby_context.h"
#include "record/runtime/ruby/ruby_lock.h"

#define MAX_BLOCK_NESTING 256

/* The start of a control frame. */
struct control_frame {
    uint64_t pc, sp, instructions, self, environment;
};

/* What lies at and just below a frame's environment pointer. */
struct environment {
    uint64_t method, outer, flags;
};

enum {
    IS_LOCAL = 0x2,  /* it is a method's, and has no outer one */
    FINISHES = 0x20, /* it is the outermost frame that one call of the machine's loop runs */
    IS_NATIVE = 0x80,
    KIND_MASK = 0x7fff0001,
    KIND_C_METHOD = 0x55550001,
    KIND_DUMMY = 0x79990001,
};

/* Each call of the loop keeps one on the C stack, and so do other functions. */
struct tag {
    uint64_t value, result, frame_pointer, resume_address, more_for_jumps[3], previous;
};

static struct script_process *create(const struct runtime_image *binary)
{
    const struct ruby_layout *layout = ruby_layout_for(binary->major, binary->minor);
    if (!layout)
        return NULL;
    struct ruby_process *process = NEW(struct ruby_process);
    process->layout = layout;
    return &process->base;
}

static struct environment environment_at(struct remote *remote, uint64_t pointer)
{
    struct environment environment;
    remote_copy(remote, pointer - offsetof(struct environment, flags), &environment,
                sizeof environment);
    return environment;
}

/* What the method in whose text the frame's code stands keeps in place of its entry. */
static uint64_t method_slot(struct remote *remote, struct environment environment)
{
    for (int i = 0; i < MAX_BLOCK_NESTING && !(environment.flags & IS_LOCAL); i++)
        environment = environment_at(remote, environment.outer & ~UINT64_C(3));
    return environment.method;
}

static uint64_t method_entry(const struct ruby_memory *memory, uint64_t slot)
{
    if (ruby_type_of(memory, slot) == RUBY_SPECIAL_VARIABLES)
        slot = remote_word(memory->remote, slot + 8);
    return ruby_type_of(memory, slot) == RUBY_METHOD_ENTRY ? slot : 0;
}

/* `walk->marks` gets the index of each frame that finishes a loop. */
static bool add_frame(struct script_walk *walk, const struct ruby_memory *memory, uint64_t address)
{
    struct control_frame control;
    remote_copy(memory->remote, address, &control, sizeof control);
    const struct environment environment = environment_at(memory->remote, control.environment);
    const uint64_t kind = environment.flags & KIND_MASK;
    if (kind == KIND_DUMMY || (environment.flags & IS_NATIVE && kind != KIND_C_METHOD))
        return remote_take_success(memory->remote);
    struct code_place place = {control.instructions, control.pc,
                               method_slot(memory->remote, environment)};
    const struct script_frame *frame = script_walk_recall(walk, place);
    if (!frame) {
        place.method = method_entry(memory, place.method);
        frame = script_walk_recall(walk, place);
    }
    if (!frame)
        frame = (kind == KIND_C_METHOD ? ruby_describe_c_method
                                       : ruby_describe_script)(walk, memory, place);
    if (!remote_take_success(memory->remote) || !frame)
        return false;
    if (kind != KIND_C_METHOD && environment.flags & FINISHES)
        VEC_PUSH(&walk->marks, walk->frames.count);
    VEC_PUSH(&walk->frames, *frame);
    return true;
}

/* Leaves in `walk->anchors` those tags that resume at the address; with 0, all. */
static void list_tags(struct script_walk *walk, uint64_t address, uint64_t resume_address)
{
    walk->anchors.count = 0;
    struct tag tag;
    for (size_t steps = 0; steps < MAX_SCRIPT_FRAMES && script_walk_is_on_stack(walk, address);
         steps++, address = tag.previous) {
        remote_copy(&walk->remote, address, &tag, sizeof tag);
        if (!resume_address || tag.resume_address == resume_address)
            VEC_PUSH(&walk->anchors, address);
    }
}

/*
 * A stripped interpreter does not say where its loop is. Its tags are as many as the frames that
 * finish one, and it alone begins with a result of nil.
 */
static uint64_t guess_loop(struct script_walk *walk, uint64_t first_tag)
{
    enum {
        MAX_TRIED = 8,
        NIL = 4,
        NIL_BEFORE_3_2 = 8,
    };
    uint64_t tried[MAX_TRIED];
    list_tags(walk, first_tag, 0);
    size_t count = 0;
    for (size_t i = 0; i < walk->anchors.count && count < MAX_TRIED; i++) {
        struct tag tag;
        remote_copy(&walk->remote, walk->anchors.items[i], &tag, sizeof tag);
        if (tag.result == NIL || tag.result == NIL_BEFORE_3_2)
            tried[count++] = tag.resume_address;
    }
    for (size_t i = 0; i < count; i++) {
        list_tags(walk, first_tag, tried[i]);
        if (walk->anchors.count == walk->marks.count)
            return tried[i];
    }
    return 0;
}

static void anchor_frames(struct script_walk *walk, struct ruby_process *process,
                          uint64_t first_tag)
{
    /* A guess is kept once it has fitted enough loops not to be chance. */
    const size_t convincing = 3;
    const uint64_t loop =
        process->loop_resume_address ? process->loop_resume_address : guess_loop(walk, first_tag);
    if (walk->marks.count >= convincing && !walk->is_cut)
        process->loop_resume_address = loop;
    list_tags(walk, first_tag, 0);
    if (walk->frames.count && walk->anchors.count) { /* whatever else is known, all lies below it */
        VEC_LAST(&walk->frames).anchor_kind = ANCHOR_STACK;
        VEC_LAST(&walk->frames).anchor = VEC_LAST(&walk->anchors);
    }
    if (!loop)
        return;
    list_tags(walk, first_tag, loop);
    /* The innermost loop may not have begun yet, or have lost its frames already. */
    const size_t pairs = MIN(walk->marks.count, walk->anchors.count);
    const size_t skipped_marks = walk->is_cut ? 0 : walk->marks.count - pairs;
    const size_t skipped_tags = walk->is_cut ? 0 : walk->anchors.count - pairs;
    for (size_t i = 0; i < pairs; i++) {
        struct script_frame *frame = &walk->frames.items[walk->marks.items[skipped_marks + i]];
        frame->anchor_kind = ANCHOR_STACK;
        frame->anchor = walk->anchors.items[skipped_tags + i];
    }
}

/*
 * A mutex lies before the name, and on some CPUs glibc's is a word longer. What is found then is
 * the member before it, a count of 0 or 1, and neither a string nor nil.
 */
static uint64_t thread_name(const struct ruby_memory *memory, uint64_t thread)
{
    const uint64_t slot = thread + memory->process->layout->at[RB_THREAD_NAME];
    const uint64_t word = remote_word(memory->remote, slot);
    return word > 1 ? word : remote_word(memory->remote, slot + 8);
}

static bool walk_thread(struct script_walk *walk)
{
    struct ruby_process *process = CONTAINER_OF(walk->process, struct ruby_process, base);
    const struct ruby_memory memory = {&walk->remote, process};
    const uint16_t *at = process->layout->at;
    struct ruby_context context;
    if (!ruby_find_context(walk, &memory, &context))
        return !walk->remote.denied;
    ruby_find_identifiers(&memory);
    walk->thread->values = (struct stack_span){context.stack, ruby_stack_end(&context)};

    walk->marks.count = 0;
    for (uint64_t frame = context.frame, steps = 0;
         frame < ruby_stack_end(&context) && !walk->is_cut; frame += at[RB_FRAME_SIZE], steps++)
        /* The innermost frame may be half made. */
        walk->is_cut = steps == MAX_SCRIPT_FRAMES || (!add_frame(walk, &memory, frame) && steps);
    anchor_frames(walk, process, context.tag);
    if (walk->wants_thread_name && remote_take_success(&walk->remote))
        ruby_add_string(&memory, thread_name(&memory, context.thread), &walk->thread_name);
    return walk->frames.count || !walk->is_cut;
}

const struct runtime_ops ruby_ops = {
    .create = create, .walk = walk_thread, .find_lock_state = ruby_lock_state};
