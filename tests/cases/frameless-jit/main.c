#include <string.h>
#include <sys/mman.h>

#include "burn.h"

typedef void compiled(void (*helper)(void), long rounds);

#if defined __x86_64__
static const unsigned char code[] = {
    0x55,                               /* push %rbp */
    0x48, 0x83, 0xec, 0x70,             /* sub $0x70, %rsp */
    0x48, 0x8d, 0x05, 0,    0,    0, 0, /* lea (%rip), %rax */
    0x48, 0x89, 0x04, 0x24,             /* mov %rax, (%rsp) */
    0x48, 0x89, 0xf5,                   /* mov %rsi, %rbp */
    0x48, 0xff, 0xcd, 0x75, 0xfb,       /* 1: dec %rbp; jnz 1b */
    0xff, 0xd7,                         /* call *%rdi */
    0x48, 0x83, 0xc4, 0x70,             /* add $0x70, %rsp */
    0x5d, 0xc3,                         /* pop %rbp; ret */
};
#elif defined __aarch64__
static const unsigned code[] = {
    0xd10203ff, /* sub sp, sp, 0x80 */
    0xa9077bfd, /* stp x29, x30, [sp, 0x70] */
    0x10000022, /* adr x2, . + 4 */
    0xf90003e2, /* str x2, [sp] */
    0xaa0103fd, /* mov x29, x1 */
    0xf10007bd, /* 1: subs x29, x29, 1 */
    0x54ffffe1, /* b.ne 1b */
    0xd63f0000, /* blr x0 */
    0xa9477bfd, /* ldp x29, x30, [sp, 0x70] */
    0x910203ff, /* add sp, sp, 0x80 */
    0xd65f03c0, /* ret */
};
#endif

static KEEP void nothing(void)
{
}

static KEEP void helper(void)
{
    BURN(200);
}

static KEEP void match(compiled *function)
{
    FOR_UNSTALLED_MS(200)
    function(nothing, 200000);
}

static KEEP void replace(compiled *function)
{
    function(helper, 1);
}

int main(void)
{
    void *page = mmap(0, sizeof code, PROT_READ | PROT_WRITE | PROT_EXEC,
                      MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
    memcpy(page, code, sizeof code);
    __builtin___clear_cache(page, (char *)page + sizeof code);
    match((compiled *)page);
    replace((compiled *)page);
}
