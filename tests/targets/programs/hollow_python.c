/* Passes for a Python 3.11 that runs its loop, but whose state is zeros wherever it is read. */
#include "burn.h"

const unsigned long version __asm__("Py_Version") = 0x030b02f0;
__attribute__((section(".PyRuntime"))) char state[4096];

KEEP void run_frames(void) __asm__("_PyEval_EvalFrameDefault");

void run_frames(void)
{
    BURN(400);
}

int main(void)
{
    run_frames();
    return 0;
}
