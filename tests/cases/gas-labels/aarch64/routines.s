// Nothing here has a size, and only the name of each label could tell that it is one.
    .section .note.GNU-stack, "", @progbits
    .text

    .globl checksum
checksum:
    str x19, [sp, -16]!
    mov x19, x0
    b check
    .p2align 4
again:
    mul x1, x1, x1
    sub x19, x19, 1
check:
    cbnz x19, again
    ldr x19, [sp], 16
    ret

    .globl scramble
    .type scramble, @function
scramble:
    stp x0, x30, [sp, -16]!
    bl mix
    ldr x0, [sp]
    adr x2, stir
    blr x2
    ldp x0, x30, [sp], 16
    ret
    .p2align 4
mix:
    lsr x0, x0, 1
mix_round:
    mul x1, x1, x1
    subs x0, x0, 1
    b.ne mix_round
    ret
    .p2align 4
stir:
    lsr x0, x0, 1
stir_round:
    mul x1, x1, x1
    subs x0, x0, 1
    b.ne stir_round
    ret

    .globl interpret
    .type interpret, @function
interpret:
    .cfi_startproc
    adr x2, op_spin
    br x2
op_spin:
    mul x1, x1, x1
    subs x0, x0, 1
    b.ne op_spin
    ret
    .cfi_endproc

    .globl add_noise, add_more_noise
add_noise:
    b noise_tail
add_more_noise:
    add x0, x0, x0
noise_tail:
    mul x1, x1, x1
    subs x0, x0, 1
    b.ne noise_tail
    ret
