/* Each takes a count of rounds and an even number of words to set aside, which no register points past. */
.macro SPIN
1:  mul x2, x2, x2
    subs x0, x0, 1
    b.ne 1b
.endm

    .text
/* The return address stays in x30, but the caller's frame is found only by the count. */
    .globl by_count
    .type by_count, @function
by_count:
    .cfi_startproc
    sub sp, sp, x1, lsl 3
    /* sp + (x1 << 3) */
    .cfi_escape 0x0f, 7, 0x8f, 0, 0x71, 0, 0x33, 0x24, 0x22
    SPIN
    add sp, sp, x1, lsl 3
    .cfi_def_cfa sp, 0
    ret
    .cfi_endproc
    .size by_count, . - by_count

/*
 * arm64 has no red zone, so a signal may overwrite any word below the stack pointer. The way back
 * lies just above it, as in OpenSSL's routines, and the return address is at the far end.
 */
    .globl by_saved_word
    .type by_saved_word, @function
by_saved_word:
    .cfi_startproc
    str x30, [sp, -16]!
    .cfi_def_cfa_offset 16
    .cfi_offset x30, -16
    mov x30, sp
    .cfi_def_cfa_register x30
    sub sp, sp, x1, lsl 3
    str x30, [sp, 24]
    /* *(sp + 24) + 16 */
    .cfi_escape 0x0f, 5, 0x8f, 24, 0x06, 0x23, 16
    mov x30, 0
    mov x1, 0
    SPIN
    ldr x30, [sp, 24]
    .cfi_def_cfa x30, 16
    mov sp, x30
    .cfi_def_cfa_register sp
    ldr x30, [sp], 16
    .cfi_def_cfa_offset 0
    .cfi_restore x30
    ret
    .cfi_endproc
    .size by_saved_word, . - by_saved_word

    .section .note.GNU-stack, "", @progbits
