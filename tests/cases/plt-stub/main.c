#include "burn.h"

void tiny_one(void);
void tiny_two(void);

static KEEP void call_loop(void)
{
    FOR_CPU_MS(600)
    for (int i = 0; i < 100000; i++) {
        tiny_one();
        tiny_two();
    }
}

int main(void)
{
    call_loop();
    return 0;
}
