/* Modules that lack names or frames. */
#include "format/profile/frame_name.h"
#include "report/text/quality/findings.h"

#define MAX_MODULES_NAMED 3

void explain_modules(struct quality_text *text, const struct profile *profile)
{
    struct ranked {
        uint64_t rank;
        uint32_t module;
    };
    AUTO_VEC VEC(struct ranked) troubled = {0};
    for (uint32_t i = 1; i < profile->modules.count; i++) {
        const struct profile_module *module = &profile->modules.items[i];
        if (module->advice || share_of_samples(profile, module->unnamed_samples) >= NOTABLE_SHARE)
            VEC_PUSH(&troubled, {~(module->unnamed_samples + module->truncated_samples), i});
    }
    VEC_SORT_BY(&troubled, rank);
    for (size_t i = 0; i < MIN(troubled.count, (size_t)MAX_MODULES_NAMED); i++) {
        const struct profile_module *module = &profile->modules.items[troubled.items[i].module];
        const char *name = module_name(profile, troubled.items[i].module);
        const char *advice = module->advice ? profile_text(profile, module->advice)
                             : strcmp(name, KERNEL_MODULE) == 0
                                 ? "the kernel hides its symbols; record with sudo"
                                 : "it has no symbols there";
        if (module->unnamed_samples)
            add_finding(text, "%s unnamed in %s: %s.",
                        percent(share_of_samples(profile, module->unnamed_samples)).text, name,
                        advice);
        else
            add_finding(text, "%s: %s.", name, advice);
    }
    if (troubled.count > MAX_MODULES_NAMED)
        add_finding(text, "%zu more modules lack names or frames: 'sprof info' lists them.",
                    troubled.count - MAX_MODULES_NAMED);
}
