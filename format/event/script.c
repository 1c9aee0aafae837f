#include "format/event/script.h"

#include "format/base/strtab.h"

uint64_t script_function_key(const struct script_function *function)
{
    const uint64_t parts[] = {hash_bytes(function->name, strlen(function->name)),
                              hash_bytes(function->file, strlen(function->file)),
                              idmap_pair(function->language, function->first_line)};
    return hash_bytes(parts, sizeof parts);
}
