#include "report/advice.h"

#include "format/base/text.h"
#include "symbol/download.h"

static bool is_from_distribution(const char *path)
{
    return (text_starts_with(path, "/usr/") && !text_starts_with(path, "/usr/local/")) ||
           text_starts_with(path, "/lib") || text_starts_with(path, "/bin/") ||
           text_starts_with(path, "/sbin/");
}

static char *advice_for_stripped(struct module *module)
{
    if (module->kind == MODULE_VDSO)
        return xstrdup("the kernel names only its entry points");
    if (module_mini_debug_problem(module))
        return xstrdup(module_mini_debug_problem(module));
    if (!is_from_distribution(module->path))
        return xstrdup("it is stripped; build it with -g and without -s, or name its debug file's "
                       "folder with --debug-dir");
    if (download_obstacle())
        return xasprintf("it is stripped, and %s", download_obstacle());
    if (text_starts_with(path_base(module->path), "libc.so") ||
        text_starts_with(path_base(module->path), "ld-linux"))
        return xstrdup(
            "it is stripped; install libc6-dbg or glibc-debuginfo, or set DEBUGINFOD_URLS");
    return xasprintf(
        "it is stripped; set DEBUGINFOD_URLS, or install the -dbgsym or -debuginfo package for %s",
        module->path);
}

static char *advice_for(struct module_sites *home, bool lacks_names)
{
    struct module *module = home->module;
    if (module_problem(module) && strstr(module_problem(module), NOT_ELF_MESSAGE))
        return xstrdup(module_problem(module));
    if (module_problem(module))
        return xasprintf("%s; point --sysroot or --debug-dir at the recorded build, or run 'sprof "
                         "convert --packed' where it was recorded",
                         module_problem(module));
    if (home->has_binary && symbolizer_problem(home->symbolizer))
        return xasprintf("inlined calls or lines are missing: %s",
                         symbolizer_problem(home->symbolizer));
    if (!lacks_names)
        return NULL;
    if (module->kind == MODULE_ANONYMOUS)
        return xstrdup("the runtime did not list this code; turn on its perf map or jitdump, and "
                       "if java outlives the recording, run 'jcmd PID Compiler.perfmap' first");
    return advice_for_stripped(module);
}

void advise_on_module(struct profile *profile, struct module_sites *home)
{
    struct profile_module *module = &profile->modules.items[home->profile_module];
    const bool is_hot = module->unnamed_samples &&
                        module->unnamed_samples * 100 >= profile->quality.figures[QUALITY_PERIODS];
    AUTO_FREE char *advice = advice_for(home, is_hot);
    module->advice = profile_string(profile, advice);
}
