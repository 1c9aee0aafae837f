#include "burn.h"
#include <dlfcn.h>
#include <pthread.h>
#include <stdlib.h>

static pthread_t main_thread;

static KEEP void leaf(void)
{
    BURN(150);
}

static KEEP void *survivor(void *arg)
{
    pthread_join(main_thread, 0);
    leaf();
    void *handle = dlopen(arg, RTLD_NOW);
    void *function = handle ? dlsym(handle, "late_leaf") : 0;
    if (!function)
        exit(1);
    ((void (*)(void))function)();
    return 0;
}

int main(void)
{
    pthread_t thread;
    main_thread = pthread_self();
    if (pthread_create(&thread, 0, survivor, "liblate.so"))
        return 1;
    pthread_exit(0);
}
