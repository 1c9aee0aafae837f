#include <sys/wait.h>
#include <unistd.h>

#include "burn.h"

void by_count(long rounds, long words);
void by_saved_word(long rounds, long words);

static KEEP void counted(long words)
{
    FOR_UNSTALLED_MS(100)
    by_count(200000, words);
}

static KEEP void hidden(void)
{
    FOR_UNSTALLED_MS(200)
    by_saved_word(200000, 3000);
}

/* The kernel stops copying a stack at a page that was never touched. */
static KEEP void touch_stack(void)
{
    char pages[40000] = {0};
    TOUCH(pages);
}

int main(void)
{
    touch_stack();
    counted(0);
    counted(3000);
    if (fork() == 0)
        hidden();
    wait(0);
}
