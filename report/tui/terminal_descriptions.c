#include "report/tui/terminal_descriptions.h"

#include <string.h>

#include "config.h"

static const struct description {
    const char *name, *text;
} descriptions[] = {
#ifdef STANDALONE
#include "report/tui/terminals.inc"
#endif
    {NULL, NULL},
};

const char *carried_terminal_description(const char *name)
{
    for (const struct description *each = descriptions; each->name && name; each++)
        if (strcmp(each->name, name) == 0)
            return each->text;
    return NULL;
}
