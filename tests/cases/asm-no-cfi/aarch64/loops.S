/* None of these functions has CFI. */
    .text

/* Leaves the stack alone: the return address is only in x30, and x29 is still the caller's. */
    .globl asm_bare
    .type asm_bare, @function
asm_bare:
1:  mul x1, x1, x1
    subs x0, x0, 1
    b.ne 1b
    ret
    .size asm_bare, . - asm_bare

/*
 * Saves registers, reserves space and uses x29 as its counter. For the first half of the rounds the
 * return address is only in x30. For the second it is only on the stack, and in no frame record.
 */
    .globl asm_pushes
    .type asm_pushes, @function
asm_pushes:
    stp x29, x19, [sp, -16]!
    sub sp, sp, 48
    lsr x29, x0, 1
1:  mul x19, x19, x19
    subs x29, x29, 1
    b.ne 1b
    str x30, [sp, 16]
    lsr x29, x0, 1
2:  mul x30, x30, x30
    subs x29, x29, 1
    b.ne 2b
    ldr x30, [sp, 16]
    add sp, sp, 48
    ldp x29, x19, [sp], 16
    ret
    .size asm_pushes, . - asm_pushes

/* Keeps a conventional frame record, with room above and below it, and calls back into C. */
    .globl asm_framed
    .type asm_framed, @function
asm_framed:
    stp x29, x30, [sp, -48]!
    mov x29, sp
    sub sp, sp, 32
    blr x0
    mov sp, x29
    ldp x29, x30, [sp], 48
    ret
    .size asm_framed, . - asm_framed

    .section .note.GNU-stack, "", @progbits
