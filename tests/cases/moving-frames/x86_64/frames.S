/* Each takes a count of rounds and a number of words to set aside, which no register points past. */
.macro SPIN
1:  imul %rdx, %rdx
    dec %rdi
    jnz 1b
.endm

    .text
    .globl by_count
    .type by_count, @function
by_count:
    .cfi_startproc
    lea (,%rsi,8), %rax
    sub %rax, %rsp
    /* rsp + 8 + (rsi << 3) */
    .cfi_escape 0x0f, 7, 0x77, 8, 0x74, 0, 0x33, 0x24, 0x22
    SPIN
    lea (%rsp,%rsi,8), %rsp
    .cfi_def_cfa %rsp, 8
    ret
    .cfi_endproc
    .size by_count, . - by_count

    .globl by_saved_word
    .type by_saved_word, @function
by_saved_word:
    .cfi_startproc
    mov %rsp, %rax
    .cfi_def_cfa_register %rax
    shl $3, %rsi
    sub %rsi, %rsp
    mov %rax, -24(%rsp)
    /* *(rsp - 24) + 8 */
    .cfi_escape 0x0f, 5, 0x77, 0x68, 0x06, 0x23, 8
    xor %eax, %eax
    SPIN
    mov -24(%rsp), %rsp
    .cfi_def_cfa %rsp, 8
    ret
    .cfi_endproc
    .size by_saved_word, . - by_saved_word

    .section .note.GNU-stack, "", @progbits
