#include "report/resolve/advice.h"

#include "format/base/path.h"
#include "format/base/text.h"
#include "symbol/find/download.h"
#include "symbol/find/store.h"

static bool is_from_distribution(const char *path)
{
    return (text_starts_with(path, "/usr/") && !text_starts_with(path, "/usr/local/")) ||
           text_starts_with(path, "/lib") || text_starts_with(path, "/bin/") ||
           text_starts_with(path, "/sbin/");
}

static char *remedy_for_stripped(const char *path)
{
    if (!is_from_distribution(path))
        return xstrdup(
            "build it with -g and without -s, or name its debug file's folder with --debug-dir");
    if (text_starts_with(path_base(path), "libc.so") ||
        text_starts_with(path_base(path), "ld-linux"))
        return xstrdup("install libc6-dbg or glibc-debuginfo");
    return xasprintf("install the -dbgsym or -debuginfo package for %s", path);
}

static char *advice_for_stripped(struct module *module)
{
    if (module->kind == MODULE_VDSO)
        return xstrdup("the kernel names only its entry points");
    if (module_mini_debug_problem(module))
        return xstrdup(module_mini_debug_problem(module));
    AUTO_FREE char *remedy = remedy_for_stripped(module->path);
    if (download_has_servers())
        return xasprintf("it is stripped, and %s; %s",
                         download_obstacle() ? download_obstacle()
                                             : "no debug file was downloaded for it",
                         remedy);
    return xasprintf("it is stripped; %s%s",
                     is_from_distribution(module->path) ? "set DEBUGINFOD_URLS, or " : "", remedy);
}

/* The store touches its copies to mark their use, and never writes to them. */
static bool has_been_rewritten(struct module *module)
{
    const struct elf_file *binary = module_binary(module);
    return elf_file_has_changed(binary) && !store_holds(binary->path);
}

static char *advice_for(struct module_sites *module_sites, bool lacks_names)
{
    struct module *module = module_sites->module;
    if (module_problem(module) && strstr(module_problem(module), NOT_ELF_MESSAGE))
        return xstrdup(module_problem(module));
    if (module_problem(module))
        return xasprintf("%s; point --sysroot or --debug-dir at the recorded build, or run 'sprof "
                         "convert --packed' where it was recorded",
                         module_problem(module));
    if (module_sites->has_binary && has_been_rewritten(module))
        return xstrdup("it was rewritten while sprof read it, so its frames may be missing or "
                       "misnamed; report again");
    if (module_sites->has_binary && symbolizer_problem(module_sites->symbolizer))
        return xasprintf("inlined calls or lines are missing: %s",
                         symbolizer_problem(module_sites->symbolizer));
    if (!lacks_names)
        return NULL;
    if (module->kind == MODULE_ANONYMOUS)
        return xstrdup("the runtime did not list this code; turn on its perf map or jitdump, and "
                       "if java outlives the recording, run 'jcmd PID Compiler.perfmap' first");
    return advice_for_stripped(module);
}

void advise_on_module(struct profile *profile, struct module_sites *module_sites)
{
    struct profile_module *module = &profile->modules.items[module_sites->profile_module];
    const bool is_hot = module->unnamed_samples &&
                        module->unnamed_samples * 100 >= profile->quality.figures[QUALITY_PERIODS];
    AUTO_FREE char *advice = advice_for(module_sites, is_hot);
    module->advice = profile_string(profile, advice);
}
