#define _GNU_SOURCE
#include "burn.h"
#include <dlfcn.h>
#include <stdio.h>
#include <stdlib.h>

/* Returns the address the plugin was loaded at. */
static KEEP void *use_plugin(const char *file, const char *entry, long ms)
{
    Dl_info info;
    void *handle = dlopen(file, RTLD_NOW);
    void *function = handle ? dlsym(handle, entry) : 0;
    if (!function || !dladdr(function, &info))
        exit(1);
    ((void (*)(long))function)(ms);
    dlclose(handle);
    return info.dli_fbase;
}

static KEEP void *with_apple(void)
{
    return use_plugin("libapple.so", "apple_entry", 60);
}
static KEEP void *with_berry(void)
{
    return use_plugin("libberry.so", "berry_entry", 120);
}

int main(void)
{
    for (int round = 0; round < 2; round++) {
        void *first = with_apple();
        if (with_berry() != first)
            fputs("note: the address was not reused\n", stderr);
    }
    return 0;
}
