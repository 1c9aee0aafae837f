#include "report/query/identity/identity.h"

#include "format/base/path.h"

uint32_t simplified_path(struct profile *profile, uint32_t path)
{
    AUTO_FREE char *text = xstrdup(profile_text(profile, path));
    path_simplify(text);
    return profile_string(profile, text);
}

bool *shared_names(const struct profile *profile, const struct profile *other,
                   const bool *is_module_skipped)
{
    bool *is_shared = NEW_ARRAY(bool, strtab_count(&profile->strings));
    VEC_FOR (function, &other->functions)
        if (has_identity(function) && !(is_module_skipped && is_module_skipped[function->module]))
            is_shared[strtab_find(&profile->strings, profile_text(other, function->name))] = true;
    return is_shared;
}
