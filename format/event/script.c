#include "format/event/script.h"

#include "format/base/strtab.h"

uint64_t script_function_key(const struct script_function *function)
{
    const uint64_t parts[] = {hash_text(function->name), hash_text(function->file),
                              hash_text(function->language->name), function->first_line};
    return hash_bytes(parts, sizeof parts);
}
