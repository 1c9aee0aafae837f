/*
 * loads_pythons HOW LIBRARY HOME...: loads several Pythons into one process. With HOW deepbind or
 * dlmopen, each runs the next from within its script. With unload, they take turns. With idle, none
 * is started.
 */
#define _GNU_SOURCE
#include <dlfcn.h>
#include <stdbool.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "burn.h"

#define CALL(library, type, name, ...) ((type)dlsym(library, name))(__VA_ARGS__)

static const char script[] = "import time\n"
                             "def burn():\n"
                             "    end = time.thread_time() + 0.1\n"
                             "    while time.thread_time() < end: sum(range(20000))\n"
                             "def before_%1$d(): burn()\n"
                             "def after_%1$d(): burn()\n"
                             "def within_%1$d(): run_next()\n"
                             "before_%1$d(), within_%1$d(), after_%1$d()\n";

static const char *how;
static char **pending;

static bool is(const char *name)
{
    return strcmp(how, name) == 0;
}

static void load_next(void);

static KEEP void *run_next(void *module, void *unused)
{
    (void)unused;
    if (!is("unload") && *pending)
        load_next();
    ++*(long *)module; /* its count of references, since it is the result */
    return module;
}

static KEEP void run_script(void *library)
{
    static struct {
        const char *name;
        void *(*function)(void *, void *);
        int flags;
        const char *doc;
    } methods[2] = {{"run_next", run_next, 4 /* METH_NOARGS */, NULL}};
    static int count;
    char text[sizeof script];
    snprintf(text, sizeof text, script, ++count);
    CALL(library, void (*)(int), "Py_InitializeEx", 0);
    void *module = CALL(library, void *(*)(const char *), "PyImport_AddModule", "__main__");
    if (CALL(library, int (*)(void *, void *), "PyModule_AddFunctions", module, methods) ||
        CALL(library, int (*)(const char *, void *), "PyRun_SimpleStringFlags", text, NULL))
        exit(1);
    CALL(library, int (*)(void), "Py_FinalizeEx", );
}

static KEEP void native_work(void)
{
    BURN(120);
}

static KEEP void load_next(void)
{
    const char *path = *pending++;
    setenv("PYTHONHOME", *pending++, 1);
    void *library = is("dlmopen") ? dlmopen(LM_ID_NEWLM, path, RTLD_NOW)
                                  : dlopen(path, RTLD_NOW | RTLD_DEEPBIND);
    if (!library) {
        fprintf(stderr, "%s\n", dlerror());
        exit(1);
    }
    if (!is("idle"))
        run_script(library);
    dlclose(library);
    if (is("idle") || is("unload"))
        native_work();
}

int main(int argc, char **argv)
{
    (void)argc;
    how = argv[1];
    for (pending = argv + 2; *pending;)
        load_next();
    return 0;
}
