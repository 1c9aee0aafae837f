#include "burn.h"

/* Pushes and pops rbp. The CFI still calls it saved after the pop, when its
   slot is already below the stack pointer. */
static KEEP void push_and_pop(void)
{
    __asm__ volatile("xor %%ebp, %%ebp" : : : "rbx", "rbp", "r12", "r13", "r14", "r15");
}

/* The array makes this frame's address depend on rbp. */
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
