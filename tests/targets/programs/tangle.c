/*
 * Works in one leaf by many routes: a switch, frames that grow or are realigned, a cold part, a
 * callback from libc, a signal handler on an alternate stack in main's frame, and a thread.
 */
#include <pthread.h>
#include <signal.h>
#include <stdlib.h>

#include "burn.h"

static volatile int choice = 4;

static KEEP void leaf(void)
{
    BURN(40);
}

static KEEP void grown(int size)
{
    char bytes[size];
    TOUCH(bytes);
    leaf();
    TOUCH(bytes);
}

static KEEP void realigned(int size)
{
    _Alignas(128) char aligned[128];
    char bytes[size];
    TOUCH(aligned);
    TOUCH(bytes);
    leaf();
    TOUCH(bytes);
}

static KEEP __attribute__((cold)) void rare(void)
{
    leaf();
    TOUCH(&choice);
}

static KEEP int with_cold_part(int n)
{
    char pad[40];
    TOUCH(pad);
    if (n == 4) {
        rare();
        TOUCH(pad);
        return choice * 3;
    }
    return n;
}

static KEEP void switched(int n)
{
    char pad[72];
    switch (n) {
    case 0:
        TOUCH(pad);
        break;
    case 1:
        choice = 7;
        break;
    case 2:
        grown(n);
        break;
    case 3:
        realigned(n);
        break;
    case 4:
        leaf();
        break;
    case 5:
        rare();
        break;
    default:
        break;
    }
    TOUCH(pad);
}

static KEEP int compare(const void *a, const void *b)
{
    leaf();
    return *(const int *)a - *(const int *)b;
}

static KEEP void handler(int number)
{
    leaf();
    TOUCH(&number);
}

static KEEP void *in_thread(void *unused)
{
    leaf();
    TOUCH(&unused);
    return unused;
}

int main(void)
{
    grown(100 * choice);
    realigned(100 * choice);
    with_cold_part(choice);
    switched(choice);
    qsort((int[]){2, 1}, 2, sizeof(int), compare);

    char other_stack[1 << 15];
    sigaltstack(&(stack_t){.ss_sp = other_stack, .ss_size = sizeof other_stack}, NULL);
    sigaction(SIGUSR1, &(struct sigaction){.sa_handler = handler, .sa_flags = SA_ONSTACK}, NULL);
    raise(SIGUSR1);

    pthread_t thread;
    return pthread_create(&thread, NULL, in_thread, NULL) || pthread_join(thread, NULL);
}
