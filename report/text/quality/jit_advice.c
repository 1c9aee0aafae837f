#include "report/text/quality/jit_advice.h"

#include "format/base/buf.h"
#include "format/profile/advice.h"
#include "format/profile/frame_name.h"

static const struct jit_runtime {
    const char *programs[2], *library;
    const struct language *language;
    const char *for_names, *for_stacks;
} runtimes[] = {
    {{"java", "java"},
     "libjvm.so",
     &language_java,
     "start java with -XX:+UnlockDiagnosticVMOptions -XX:+DumpPerfMapAtExit, or if it outlives the "
     "recording, run 'jcmd PID Compiler.perfmap' first",
     "start java with -XX:+PreserveFramePointer"},
    {{"node", "nodejs"},
     "libnode.so",
     &language_javascript,
     "start node with --perf-basic-prof --interpreted-frames-native-stack",
     NULL},
};

static bool is_program_of(const struct jit_runtime *runtime, const char *name)
{
    return text_is_among(name, runtime->programs, ARRAY_SIZE(runtime->programs));
}

static bool has_module(const struct quality_shares *shares, const struct jit_runtime *runtime)
{
    for (uint32_t i = 1; i < shares->profile->modules.count; i++) {
        const char *name = module_name(shares->profile, i);
        if (shares->modules[i].is_shown &&
            (is_program_of(runtime, name) || text_starts_with(name, runtime->library)))
            return true;
    }
    return false;
}

/* A hot loop whose stacks end in JIT code shows no module of its runtime. */
static bool has_process(const struct profile *profile, const struct jit_runtime *runtime)
{
    VEC_FOR (process, &profile->processes)
        if (is_program_of(runtime, profile_text(profile, process->name)))
            return true;
    return false;
}

/* Flags add nothing to a runtime that was read. */
static bool was_read(const struct profile *profile, const struct jit_runtime *runtime)
{
    for (uint32_t i = 1; i < profile->modules.count; i++)
        if (strcmp(module_name(profile, i), runtime->language->module) == 0)
            return true;
    return false;
}

static char *advise(const struct quality_shares *shares, bool on_names, const char *cause,
                    const char *otherwise)
{
    AUTO_BUF struct buf remedies = {0};
    for (size_t i = 0; i < ARRAY_SIZE(runtimes); i++) {
        const char *remedy = on_names ? runtimes[i].for_names : runtimes[i].for_stacks;
        if (was_read(shares->profile, &runtimes[i]))
            otherwise = "";
        else if (remedy &&
                 (has_module(shares, &runtimes[i]) || has_process(shares->profile, &runtimes[i])))
            buf_printf(&remedies, "; %s", remedy);
    }
    return xasprintf("%s%s", cause, remedies.size ? buf_text(&remedies) : otherwise);
}

char *jit_advice_on_names(const struct quality_shares *shares)
{
    return advise(shares, true, ADVICE_JIT, "; turn on its perf map or jitdump, if it has one");
}

char *jit_advice_on_stacks(const struct quality_shares *shares)
{
    return advise(shares, false, "code from a JIT has no unwind data, and kept no frame pointer",
                  "");
}
