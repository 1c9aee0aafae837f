    .text
/* run_on(function, top, limit): the way back is in x19, and the old stack's limit lies on the new. */
    .globl run_on
    .type run_on, @function
run_on:
    .cfi_startproc
    stp x19, x30, [sp, -16]!
    .cfi_def_cfa_offset 16
    .cfi_offset x19, -16
    .cfi_offset x30, -8
    mov x19, sp
    .cfi_def_cfa_register x19
    mov sp, x1
    stp x2, x19, [sp, -16]!
    blr x0
    mov sp, x19
    .cfi_def_cfa_register sp
    ldp x19, x30, [sp], 16
    .cfi_def_cfa_offset 0
    .cfi_restore x19
    .cfi_restore x30
    ret
    .cfi_endproc
    .size run_on, . - run_on

/* start_fiber(function, top): the function has a zero for a return address, and must not return. */
    .globl start_fiber
    .type start_fiber, @function
start_fiber:
    mov sp, x1
    mov x30, 0
    mov x16, x0
    br x16
    .size start_fiber, . - start_fiber

    .section .note.GNU-stack, "", @progbits
