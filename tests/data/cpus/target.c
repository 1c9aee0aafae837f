/*
 * Computes in a leaf, in a signal handler, in the vDSO and in the kernel, and then waits. It uses
 * no libc, so that its stacks need no other binary.
 */
#include <asm/unistd.h>
#include <elf.h>

#define KEEP __attribute__((noipa))
#define INLINE inline __attribute__((always_inline))

#ifdef __aarch64__
#define VDSO_CLOCK "__kernel_clock_gettime"
#define HANDLER_FLAGS 0
#define RESTORER 0 /* a handler returns through the vDSO */
__asm__(".globl _start\n"
        ".type _start, %function\n"
        "_start: .cfi_startproc\n"
        "    .cfi_undefined x30\n"
        "    mov x0, sp\n"
        "    bl run\n"
        "    brk 0\n"
        "    .cfi_endproc\n"
        ".size _start, . - _start\n");

static INLINE long call(long number, long a, long b, long c, long d)
{
    register long x0 __asm__("x0") = a, x1 __asm__("x1") = b, x2 __asm__("x2") = c;
    register long x3 __asm__("x3") = d, x8 __asm__("x8") = number;
    __asm__ volatile("svc 0" : "+r"(x0) : "r"(x1), "r"(x2), "r"(x3), "r"(x8) : "memory");
    return x0;
}
#else
#define VDSO_CLOCK "__vdso_clock_gettime"
#define HANDLER_FLAGS 0x04000000 /* SA_RESTORER */
#define RESTORER after_signal
void after_signal(void);
__asm__(".globl _start\n"
        ".type _start, @function\n"
        "_start: .cfi_startproc\n"
        "    .cfi_undefined rip\n"
        "    mov %rsp, %rdi\n"
        "    call run\n"
        "    hlt\n"
        "    .cfi_endproc\n"
        ".size _start, . - _start\n"
        "    nop\n"
        ".type after_signal, @function\n"
        "after_signal: mov $15, %rax\n" /* rt_sigreturn */
        "    syscall\n"
        ".size after_signal, . - after_signal\n");

static INLINE long call(long number, long a, long b, long c, long d)
{
    register long r10 __asm__("r10") = d;
    __asm__ volatile("syscall"
                     : "+a"(number)
                     : "D"(a), "S"(b), "d"(c), "r"(r10)
                     : "rcx", "r11", "memory");
    return number;
}
#endif

typedef int clock_function(int clock, long time[2]);

static volatile long sink;
static char buffer[1 << 20];

static INLINE void mix(long value)
{
    sink = sink * 31 + value;
}

static KEEP void leaf(void)
{
    for (long i = 0; i < 4000000; i++)
        mix(i);
}

static KEEP void descend(int depth)
{
    if (depth)
        descend(depth - 1);
    else
        leaf();
    mix(depth);
}

static KEEP void handler(void)
{
    leaf();
}

static KEEP void interrupted(void)
{
    enum {
        SIGNAL = 10
    };
    const long action[4] = {(long)handler, HANDLER_FLAGS, (long)RESTORER};
    call(__NR_rt_sigaction, SIGNAL, (long)action, 0, 8);
    call(__NR_kill, call(__NR_getpid, 0, 0, 0, 0), SIGNAL, 0, 0);
}

static KEEP void read_clock(clock_function *clock)
{
    long time[2];
    for (int i = 0; i < 400000; i++)
        clock(1, time);
}

static KEEP void in_kernel(void)
{
    call(__NR_getrandom, (long)buffer, sizeof buffer, 0, 0);
}

static KEEP void nap(void)
{
    const long time[2] = {0, 50000000};
    call(__NR_nanosleep, (long)time, 0, 0, 0);
}

static int is_same(const char *a, const char *b)
{
    while (*a && *a == *b)
        a++, b++;
    return *a == *b;
}

static clock_function *find_clock(const long *stack)
{
    for (stack += *stack + 2; *stack++;)
        continue;
    while (*stack != AT_SYSINFO_EHDR)
        stack += 2;
    const char *image = (const char *)stack[1];
    const Elf64_Shdr *sections = (const Elf64_Shdr *)(image + ((const Elf64_Ehdr *)image)->e_shoff);
    const Elf64_Shdr *table = sections;
    while (table->sh_type != SHT_DYNSYM)
        table++;
    const Elf64_Sym *symbol = (const Elf64_Sym *)(image + table->sh_offset);
    while (!is_same(image + sections[table->sh_link].sh_offset + symbol->st_name, VDSO_CLOCK))
        symbol++;
    return (clock_function *)(image + symbol->st_value);
}

KEEP void run(const long *stack)
{
    descend(2);
    interrupted();
    read_clock(find_clock(stack));
    in_kernel();
    nap();
    call(__NR_exit_group, 0, 0, 0, 0);
}
