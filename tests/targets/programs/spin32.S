/* A 32-bit program that counts for a moment, and needs no library. */
    .globl _start
_start:
    mov $400000000, %ecx
1:  dec %ecx
    jnz 1b
    mov $1, %eax
    xor %ebx, %ebx
    int $0x80
