/* bracket [FIFO]: has only `inside` recorded, by writing to the FIFO or signalling its parent. */
#include <signal.h>
#include <stdio.h>
#include <unistd.h>

#include "burn.h"
#include "stopwatch.h"

static void tell(FILE *fifo, const char *line)
{
    if (fifo) {
        fputs(line, fifo);
        fflush(fifo);
    } else {
        kill(getppid(), SIGUSR2);
    }
    usleep(300000);
}

static KEEP void inside(void)
{
    BURN(200);
}

static KEEP void outside(void)
{
    BURN(100);
}

int main(int argc, char **argv)
{
    FILE *fifo = argc > 1 ? fopen(argv[1], "w") : NULL;
    for (int round = 0; round < 2; round++) {
        outside();
        tell(fifo, "nonsense\nresume\n");
        MEASURE("inside", inside());
        tell(fifo, "pause\r\n");
    }
    outside();
    return 0;
}
