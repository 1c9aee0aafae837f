#include "report/resolve/advice.h"

#include "format/base/path.h"
#include "format/base/text.h"
#include "format/profile/advice.h"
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
        return xstrdup(ADVICE_LIBC_PACKAGE);
    return xasprintf(ADVICE_PACKAGE " for %s", path);
}

/* Linking with -x, or 'strip -x', leaves a table that lacks the local functions. */
static bool has_full_symbols(struct module *module)
{
    const struct elf_file *file = module_debug_file(module);
    return file && elf_file_section(file, ".symtab") && elf_file_debug_section(file, "info");
}

static char *advice_for_stripped(struct module *module)
{
    if (module->kind == MODULE_VDSO && !module_binary(module))
        return xstrdup(
            "the file holds no copy of it; for a perf.data, bring perf's cache along with 'perf "
            "archive', or run 'sprof convert --packed' where it was recorded");
    if (module->kind == MODULE_VDSO)
        return xstrdup(ADVICE_VDSO);
    if (module_mini_debug_problem(module))
        return xasprintf(ADVICE_STRIPPED ", and %s", module_mini_debug_problem(module));
    if (has_full_symbols(module))
        return xstrdup(ADVICE_NO_SYMBOL ", though it has them for other code");
    AUTO_FREE char *remedy = remedy_for_stripped(module->path);
    if (download_has_servers())
        return xasprintf(ADVICE_STRIPPED ", and %s; %s",
                         download_obstacle() ? download_obstacle()
                                             : "no debug file was downloaded for it",
                         remedy);
    return xasprintf(ADVICE_STRIPPED "; %s%s",
                     is_from_distribution(module->path) ? ADVICE_SERVERS : "", remedy);
}

/* The store touches its copies to mark their use, and never writes to them. */
static bool has_been_rewritten(struct module *module)
{
    const struct elf_file *binary = module_binary(module);
    return elf_file_has_changed(binary) && !store_holds(binary->path);
}

/* The recorder takes the size of every file that it can open. */
static bool was_out_of_reach(const struct module *module, uint32_t flags)
{
    return !(flags & RECORDED_ELSEWHERE) && !module->identity.size &&
           !module->identity.build_id.size;
}

static bool lacks_names(const struct module_sites *module_sites)
{
    VEC_FOR (site, &module_sites->located)
        if (!(*site)->frames || (*site)->frames[0].source.unnamed)
            return true;
    return false;
}

static char *advice_for(struct module_sites *module_sites, uint32_t flags)
{
    struct module *module = module_sites->module;
    if (module_problem(module) && was_out_of_reach(module, flags))
        return xasprintf("the recorder could not open it, as when it was deleted or replaced after "
                         "the program loaded it; restart the program, or record %s",
                         with_privileges(flags));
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
    if (module->kind == MODULE_ANONYMOUS)
        return xstrdup(ADVICE_JIT);
    return lacks_names(module_sites) ? advice_for_stripped(module) : NULL;
}

void advise_on_module(struct profile *profile, struct module_sites *module_sites)
{
    AUTO_FREE char *advice = advice_for(module_sites, profile->origin.flags);
    profile->modules.items[module_sites->profile_module].advice = profile_string(profile, advice);
}
