#include "record/runtime/v8/v8_layout.h"

#include <stddef.h>

#include "format/base/macros.h"

static const struct v8_layout layouts[] = {
#include "record/runtime/layouts/v8.inc"
};

const struct v8_layout *v8_layout_for(unsigned major, unsigned minor)
{
    for (size_t i = 0; i < ARRAY_SIZE(layouts); i++)
        if (layouts[i].major == major && layouts[i].minor == minor)
            return &layouts[i];
    return NULL;
}
