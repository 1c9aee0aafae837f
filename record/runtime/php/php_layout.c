#include "record/runtime/php/php_layout.h"

#include <stddef.h>

#include "format/base/macros.h"

static const struct php_layout layouts[] = {
#include "record/runtime/layouts/php.inc"
};

const struct php_layout *php_layout_for(unsigned major, unsigned minor)
{
    for (size_t i = 0; i < ARRAY_SIZE(layouts); i++)
        if (layouts[i].major == major && layouts[i].minor == minor)
            return &layouts[i];
    return NULL;
}
