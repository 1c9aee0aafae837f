#include "tests/unit/unit.h"
#include "unwind/aarch64.h"
#include "unwind/flow.h"

#include "format/arch/aarch64.h"

/* An instruction, and the frame before it runs. */
struct line {
    uint32_t word;
    int32_t size;
    int32_t return_offset; /* 0 while the return address is in a register */
};

static void assert_frame(const struct frame_shape *shape, const struct line *line, uint8_t link)
{
    assert_true(shape->size_is_exact);
    assert_int_equal(shape->size, line->size);
    /* Between its store and the first call, the return address is in both places. */
    if (shape->return_register == NO_REGISTER)
        assert_int_equal(shape->return_offset, line->return_offset);
    else
        assert_true(shape->return_register == link || shape->return_register == A64_LR);
    assert_true(line->return_offset || shape->return_register != NO_REGISTER);
}

static void check_function(const struct line *lines, size_t count, uint8_t link)
{
    uint32_t words[16];
    for (size_t i = 0; i < count; i++)
        words[i] = lines[i].word;
    const struct cursor code = cursor_over(words, 4 * count);
    size_t found_backwards = 0;
    for (size_t i = 0; i < count; i++) {
        struct frame_shape shape;
        assert_true(flow_frame_since_entry(&arch_aarch64, code, 4 * i, &shape));
        assert_frame(&shape, &lines[i], link);
        assert_int_equal(shape.return_offset, lines[i].return_offset);
        if (flow_frame_until_return(&arch_aarch64, code, 4 * i, &shape)) {
            assert_frame(&shape, &lines[i], link);
            found_backwards++;
        }
    }
    assert_true(found_backwards + 1 >= count);
}

TEST(arm64_frames_follow_from_a_signed_and_late_prologue)
{
    static const struct line lines[] = {
        {0xb4000120, 0, 0},    /* cbz x0, to the return */
        {0xd503233f, 0, 0},    /* paciasp */
        {0xa9be7bfd, 0, 0},    /* stp x29, x30, [sp, -32]! */
        {0x910003fd, 32, -24}, /* mov x29, sp */
        {0xf9000bf3, 32, -24}, /* str x19, [sp, 16] */
        {0x94000100, 32, -24}, /* bl */
        {0xf9400bf3, 32, -24}, /* ldr x19, [sp, 16] */
        {0xa8c27bfd, 32, -24}, /* ldp x29, x30, [sp], 32 */
        {0xd50323bf, 0, 0},    /* autiasp */
        {0xd65f03c0, 0, 0},    /* ret */
    };
    check_function(lines, ARRAY_SIZE(lines), A64_LR);
}

TEST(arm64_frames_may_be_sized_by_a_register)
{
    static const struct line lines[] = {
        {0xd284000c, 0, 0},        /* mov x12, 8192 */
        {0xcb2c63ff, 0, 0},        /* sub sp, sp, x12 */
        {0xa9007bfd, 8192, 0},     /* stp x29, x30, [sp] */
        {0xd63f0020, 8192, -8184}, /* blr x1 */
        {0xa9407bfd, 8192, -8184}, /* ldp x29, x30, [sp] */
        {0x91400bff, 8192, 0},     /* add sp, sp, 2, lsl 12 */
        {0xd65f03c0, 0, 0},        /* ret */
    };
    check_function(lines, ARRAY_SIZE(lines), A64_LR);
}

TEST(arm64_assembly_may_keep_its_return_address_in_another_register)
{
    static const struct line lines[] = {
        {0xaa1e03ef, 0, 0},  /* mov x15, x30 */
        {0x6dbf27e8, 0, 0},  /* stp d8, d9, [sp, -16]! */
        {0x94000100, 16, 0}, /* bl */
        {0x6cc127e8, 16, 0}, /* ldp d8, d9, [sp], 16 */
        {0xd65f01e0, 0, 0},  /* ret x15 */
    };
    check_function(lines, ARRAY_SIZE(lines), 15);
}

TEST(arm64_code_that_has_lost_its_return_address_has_no_frame)
{
    static const uint32_t words[] = {0x94000100, 0xd503201f, 0xd65f03c0}; /* bl; nop; ret */
    const struct cursor code = cursor_over(words, sizeof words);
    struct frame_shape shape;
    assert_false(flow_frame_since_entry(&arch_aarch64, code, 4, &shape));
    assert_false(flow_frame_until_return(&arch_aarch64, code, 0, &shape));
}

TEST(arm64_jit_code_shows_whether_its_record_is_in_place)
{
    /* stp x29, x30, [sp, -16]!; mov x29, sp; nop; ldp x29, x30, [sp], 16; ret */
    static const uint32_t words[] = {0xa9bf7bfd, 0x910003fd, 0xd503201f, 0xa8c17bfd, 0xd65f03c0};
    for (size_t i = 0; i < ARRAY_SIZE(words); i++) {
        const struct cursor code = cursor_at(cursor_over(words, sizeof words), 4 * i);
        assert_int_equal(unwind_aarch64.unfinished_frame(code) == 0, i == 2 || i == 3);
    }
}
