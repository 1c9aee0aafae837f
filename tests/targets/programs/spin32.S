/* A 32-bit program that counts for a moment, and needs no library. */
    .globl _start
_start:
#if defined __i386__
    mov $400000000, %ecx
1:  dec %ecx
    jnz 1b
    mov $1, %eax
    xor %ebx, %ebx
    int $0x80
#elif defined __arm__
    ldr r0, =400000000
1:  subs r0, r0, #1
    bne 1b
    mov r7, #1
    svc #0
#endif
