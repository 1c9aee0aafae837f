# Nothing here has a size, and only the name of each label could tell that it is one.
    .section .note.GNU-stack, "", @progbits
    .text

    .globl checksum
checksum:
    push %rbx
    mov %rdi, %rbx
    jmp check
    .p2align 4
again:
    imul %rax, %rax
    dec %rbx
check:
    test %rbx, %rbx
    jnz again
    pop %rbx
    ret

    .globl scramble
    .type scramble, @function
scramble:
    push %rdi
    call mix
    pop %rdi
    lea stir(%rip), %rax
    push %rdi
    call *%rax
    pop %rdi
    ret
    .p2align 4
mix:
    shr %rdi
mix_round:
    imul %rax, %rax
    dec %rdi
    jnz mix_round
    ret
    .p2align 4
stir:
    shr %rdi
stir_round:
    imul %rax, %rax
    dec %rdi
    jnz stir_round
    ret

    .globl interpret
    .type interpret, @function
interpret:
    .cfi_startproc
    lea op_spin(%rip), %rax
    jmp *%rax
op_spin:
    imul %rax, %rax
    dec %rdi
    jnz op_spin
    ret
    .cfi_endproc

    .globl add_noise, add_more_noise
add_noise:
    jmp noise_tail
add_more_noise:
    add %rdi, %rdi
noise_tail:
    imul %rax, %rax
    dec %rdi
    jnz noise_tail
    ret
