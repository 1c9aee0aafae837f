#include "record/runtime/ruby/ruby_layout.h"

#include <stddef.h>

#include "format/base/macros.h"

static const struct ruby_layout layouts[] = {
#include "record/runtime/layouts/ruby.inc"
};

const struct ruby_layout *ruby_layout_for(unsigned major, unsigned minor)
{
    for (size_t i = 0; i < ARRAY_SIZE(layouts); i++)
        if (layouts[i].major == major && layouts[i].minor == minor)
            return &layouts[i];
    return NULL;
}
