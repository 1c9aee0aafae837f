/* Waits in a function that calls nothing, and so need not save its return address. Each way of
 * getting there takes the same time. */
#include <sys/syscall.h>
#include <time.h>
#include <unistd.h>

#define KEEP __attribute__((noipa))

static const struct timespec pause_length = {0, 150000000};
static volatile long sink;

static KEEP void direct(void)
{
    sink += syscall(SYS_nanosleep, &pause_length, NULL);
}

static KEEP void same_shape(void)
{
    sink -= syscall(SYS_nanosleep, &pause_length, NULL);
}

static KEEP long jumps_there(void)
{
    return syscall(SYS_nanosleep, &pause_length, NULL);
}

static KEEP void by_tail_call(void)
{
    sink += jumps_there();
}

static KEEP void by_pointer(void)
{
    static long (*volatile call)(long, ...) = syscall;
    sink += call(SYS_nanosleep, &pause_length, NULL);
}

/* Nothing on the stack tells these two apart. */
static KEEP void first_twin(void)
{
    sink ^= syscall(SYS_nanosleep, &pause_length, NULL);
}

static KEEP void second_twin(void)
{
    sink |= syscall(SYS_nanosleep, &pause_length, NULL);
}

static KEEP void twins(void)
{
    static void (*const volatile each[])(void) = {first_twin, second_twin};
    for (int i = 0; i < 2; i++)
        each[i]();
    sink++;
}

int main(void)
{
    direct();
    same_shape();
    by_tail_call();
    by_pointer();
    twins();
    return 0;
}
