    .text
/* run_on(function, top, limit): the way back is in %r12, and the old stack's limit lies on the new. */
    .globl run_on
    .type run_on, @function
run_on:
    .cfi_startproc
    push %r12
    .cfi_def_cfa_offset 16
    .cfi_offset %r12, -16
    mov %rsp, %r12
    .cfi_def_cfa_register %r12
    mov %rsi, %rsp
    push %r12
    push %rdx
    call *%rdi
    mov %r12, %rsp
    .cfi_def_cfa_register %rsp
    pop %r12
    .cfi_def_cfa_offset 8
    ret
    .cfi_endproc
    .size run_on, . - run_on

/* start_fiber(function, top): the function has a zero for a return address, and must not return. */
    .globl start_fiber
    .type start_fiber, @function
start_fiber:
    mov %rsi, %rsp
    push $0
    jmp *%rdi
    .size start_fiber, . - start_fiber

    .section .note.GNU-stack, "", @progbits
