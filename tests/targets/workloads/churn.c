/* Nothing but malloc and free, in blocks of 16 to 1,024 bytes. */
#include <stdint.h>
#include <stdlib.h>

#define SLOT_COUNT 4096
#define ROUNDS 100000000

int main(void)
{
    static void *volatile slots[SLOT_COUNT];
    uint32_t state = 1;
    for (int i = 0; i < ROUNDS; i++) {
        state = state * 1664525 + 1013904223;
        const size_t slot = state >> 20;
        free(slots[slot]);
        slots[slot] = malloc(16 + (state >> 8) % 1009);
    }
    return 0;
}
