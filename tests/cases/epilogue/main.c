#include "burn.h"

/*
 * Pushes and pops the frame pointer. On x86-64 the CFI still calls it saved after the pop, when its
 * slot is already below the stack pointer. On arm64 the return address moves to the stack and back.
 */
static KEEP void push_and_pop(void)
{
#if defined __x86_64__
    __asm__ volatile("xor %%ebp, %%ebp" : : : "rbx", "rbp", "r12", "r13", "r14", "r15");
#elif defined __aarch64__
    /* GCC saves x29 only for a function that needs a frame pointer of its own. */
    __asm__ volatile("mov x30, 0"
                     :
                     : "r"(__builtin_frame_address(0))
                     : "x19", "x20", "x21", "x22", "x23", "x24", "x30");
#endif
}

/* The array makes this frame's address depend on the frame pointer. */
static KEEP void call_loop(int size)
{
    char bytes[size];
    TOUCH(bytes);
    FOR_CPU_MS(600)
    for (int i = 0; i < 100000; i++)
        push_and_pop();
}

int main(void)
{
    call_loop(100);
    return 0;
}
