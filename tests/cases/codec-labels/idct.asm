; In the manner of x86inc.asm: hidden functions, a table of jumps, and a local subroutine.
section .note.GNU-stack noalloc noexec nowrite progbits
section .text

%macro SPIN 0
    mov rcx, rdi
%%again:
    imul rax, rax
    dec rcx
    jnz %%again
%endmacro

global NAME:function hidden
NAME:
    push rbx
    call .butterfly
    lea rax, [rel .wide]
    jmp rax
align 16
.butterfly:
    SPIN
    ret
align 16
.wide:
    SPIN
    pop rbx
    ret
