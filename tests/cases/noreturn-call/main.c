#include "burn.h"
#include <unistd.h>

static KEEP __attribute__((noreturn)) void finish(void)
{
    BURN(300);
    _exit(0);
}

/* Its last instruction is the call, so its return address is the start of never_called. */
static KEEP void ends_in_call(void)
{
    char pad[104];
    TOUCH(pad);
    finish();
}

KEEP int never_called(int n)
{
    return n + 1;
}

int main(void)
{
    ends_in_call();
    return 1;
}
