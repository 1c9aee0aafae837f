void outer(void);

void dead(void)
{
    volatile char pad[56];
    pad[0] = 0;
    __asm__ volatile(".fill 20000, 1, 0x90");
    outer();
    pad[1] = pad[0];
}
