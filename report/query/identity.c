#include "report/query/identity.h"

#include "format/base/path.h"

uint32_t simplified_path(struct profile *profile, uint32_t path)
{
    AUTO_FREE char *text = xstrdup(profile_text(profile, path));
    path_simplify(text);
    return profile_string(profile, text);
}
