/* bracket [FIFO]: has only `inside` recorded, by writing to the FIFO or signalling its parent. */
#include <signal.h>
#include <stdbool.h>
#include <stdio.h>
#include <sys/ioctl.h>
#include <unistd.h>

#include "burn.h"
#include "stopwatch.h"

static bool parent_has_signal_pending(int number)
{
    char line[256];
    snprintf(line, sizeof line, "/proc/%d/status", getppid());
    FILE *status = fopen(line, "r");
    unsigned long long pending = 0;
    while (status && fgets(line, sizeof line, status)) {
        if (strncmp(line, "ShdPnd:", 7) == 0)
            pending = strtoull(line + 7, NULL, 16);
    }
    if (status)
        fclose(status);
    return pending >> (number - 1) & 1;
}

static bool has_unread_bytes(FILE *fifo)
{
    int unread = 0;
    return ioctl(fileno(fifo), FIONREAD, &unread) == 0 && unread > 0;
}

/* A busy machine may keep the recorder from the order for any length of time. */
static void tell(FILE *fifo, const char *line)
{
    if (fifo) {
        fputs(line, fifo);
        fflush(fifo);
    } else {
        kill(getppid(), SIGUSR2);
    }
    while (fifo ? has_unread_bytes(fifo) : parent_has_signal_pending(SIGUSR2))
        usleep(5000);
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
