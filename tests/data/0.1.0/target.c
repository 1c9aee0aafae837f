/*
 * Two processes and a thread that compute, recurse, call the kernel and wait. It uses no libc, so
 * that its stacks need no other binary.
 */
#include <asm/unistd.h>
#include <linux/prctl.h>
#include <linux/sched.h>

#define KEEP __attribute__((noipa))
#define INLINE inline __attribute__((always_inline))

static volatile long sink;
static int channel[2];
static char buffer[1 << 20];
static _Alignas(16) char thread_stack[1 << 16];

static INLINE long call(long number, long a, long b, long c)
{
    register long d __asm__("r10") = 0;
    __asm__ volatile("syscall"
                     : "+a"(number)
                     : "D"(a), "S"(b), "d"(c), "r"(d)
                     : "rcx", "r11", "memory");
    return number;
}

static INLINE void mix(long value)
{
    sink = sink * 31 + value;
}

static INLINE void spin(long rounds)
{
    for (long i = 0; i < rounds; i++)
        mix(i);
}

static KEEP void compute(void)
{
    spin(4000000);
}

static KEEP void descend(int depth)
{
    if (depth)
        descend(depth - 1);
    else
        spin(3000000);
    mix(depth);
}

/* Its frame can be unwound only through rbp. */
static KEEP void grow(int size)
{
    volatile char bytes[size];
    bytes[0] = 1;
    compute();
    mix(bytes[0]);
}

static KEEP void in_kernel(void)
{
    call(__NR_getrandom, (long)buffer, sizeof buffer, 0);
}

static KEEP void nap(long milliseconds)
{
    long time[2] = {0, milliseconds * 1000000};
    call(__NR_nanosleep, (long)time, 0, 0);
}

static KEEP void finish(void)
{
    call(__NR_write, channel[1], (long)"", 1);
    call(__NR_exit, 0, 0, 0);
}

static KEEP void await(void)
{
    call(__NR_read, channel[0], (long)buffer, 1);
}

KEEP void worker(void)
{
    call(__NR_prctl, PR_SET_NAME, (long)"worker", 0);
    for (int i = 0; i < 8; i++) {
        grow(100 + i);
        nap(60);
    }
    finish();
}

static KEEP void child(void)
{
    call(__NR_prctl, PR_SET_NAME, (long)"child", 0);
    for (int i = 0; i < 8; i++) {
        descend(i % 2 ? 1 : 4);
        nap(40);
    }
    finish();
}

/* Calls worker on the given stack, in a new thread. */
void start_thread(long flags, void *stack);

KEEP void run(void)
{
    call(__NR_pipe, (long)channel, 0, 0);
    if (call(__NR_fork, 0, 0, 0) == 0)
        child();
    start_thread(CLONE_VM | CLONE_FS | CLONE_FILES | CLONE_SIGHAND | CLONE_THREAD,
                 thread_stack + sizeof thread_stack);
    for (int i = 0; i < 6; i++) {
        compute();
        in_kernel();
        nap(20);
    }
    await();
    await();
    call(__NR_wait4, -1, 0, 0);
    call(__NR_exit_group, 0, 0, 0);
}

__asm__(".text\n"
        ".globl _start\n"
        ".type _start, @function\n"
        "_start: .cfi_startproc\n"
        "    .cfi_undefined rip\n"
        "    call run\n"
        "    hlt\n"
        "    .cfi_endproc\n"
        ".size _start, . - _start\n"
        ".type start_thread, @function\n"
        "start_thread: .cfi_startproc\n"
        "    mov $56, %eax\n" /* clone */
        "    syscall\n"
        "    test %eax, %eax\n"
        "    jz 1f\n"
        "    ret\n"
        "1:  .cfi_undefined rip\n"
        "    call worker\n"
        "    hlt\n"
        "    .cfi_endproc\n"
        ".size start_thread, . - start_thread\n");
