/* callers N [LIBRARY]: says "ready" and, if its input is a pipe, waits for a line. Then it calls
 * shop::price(int) N times from `few`, 3N from `many`, 2N from a thread and N from a child. Each of
 * these writes nothing to the descriptor -1 or -2. With a library, it then loads that, waits for
 * another line, and calls its `plug_in` N times. */
#include <dlfcn.h>
#include <pthread.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/wait.h>
#include <unistd.h>

#define KEEP __attribute__((noipa))

static int rounds;
static volatile long sink;

namespace shop {

KEEP void price(int fd)
{
    sink += write(fd, "", 0);
}

KEEP void price(double)
{
    sink++;
}

} // namespace shop

extern "C" {

KEEP void few()
{
    for (int i = 0; i < rounds; i++)
        shop::price(-1);
    shop::price(0.5);
}

KEEP void many()
{
    for (int i = 0; i < 3 * rounds; i++)
        shop::price(-2);
}

KEEP void *in_thread(void *)
{
    for (int i = 0; i < 2 * rounds; i++)
        shop::price(-1);
    return nullptr;
}

KEEP void in_child()
{
    for (int i = 0; i < rounds; i++)
        shop::price(-1);
}

KEEP void plug_in()
{
    sink++;
}
}

static void await_line()
{
    char line[16];
    if (write(STDOUT_FILENO, "ready\n", 6) != 6 || !fgets(line, sizeof line, stdin))
        clearerr(stdin);
}

int main(int argc, char **argv)
{
    rounds = atoi(argv[1]);
    await_line();
    few();
    many();
    pthread_t thread;
    pthread_create(&thread, nullptr, in_thread, nullptr);
    pthread_join(thread, nullptr);
    if (fork() == 0) {
        in_child();
        _exit(0);
    }
    wait(nullptr);
    if (argc < 3)
        return 0;
    void (*call)() = (void (*)())dlsym(dlopen(argv[2], RTLD_NOW), "plug_in");
    await_line();
    for (int i = 0; i < rounds; i++)
        call();
    return 0;
}
