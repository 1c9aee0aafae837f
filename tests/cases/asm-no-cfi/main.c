#include "burn.h"

void asm_bare(long count);
void asm_pushes(long count);
void asm_framed(void (*callback)(void));

static KEEP void callback(void)
{
    BURN(200);
}

static KEEP void call_bare(void)
{
    FOR_CPU_MS(200) asm_bare(300000);
}
static KEEP void call_pushes(void)
{
    FOR_CPU_MS(200) asm_pushes(300000);
}
static KEEP void call_framed(void)
{
    asm_framed(callback);
}

int main(void)
{
    call_bare();
    call_pushes();
    call_framed();
    return 0;
}
