void outer(void);

void dead(void)
{
    volatile char pad[56];
    pad[0] = 0;
    __asm__ volatile(".rept 20000\nnop\n.endr");
    outer();
    pad[1] = pad[0];
}
