#include "report/resolve/script/script_locations.h"

#include "format/profile/advice.h"
#include "report/resolve/script/python_scopes.h"

void script_locations_deinit(struct script_locations *known)
{
    IDMAP_FOR (entry, &known->scopes)
        python_scopes_destroy(entry->pointer);
    idmap_deinit(&known->scopes);
    idmap_deinit(&known->functions);
    idmap_deinit(&known->locations);
}

static uint32_t qualified_name(struct script_locations *known, struct profile *profile,
                               const struct script_function *script, uint32_t file)
{
    if (script->language->has_overloads)
        return strtab_intern_bytes(&profile->strings, script->name, strcspn(script->name, "("));
    if (!script->language->lacks_scopes)
        return profile_string(profile, script->name);
    struct python_scopes *scopes = idmap_get_pointer(&known->scopes, file);
    if (!scopes) {
        scopes = python_scopes_read(script->file, profile->origin.unix_time);
        idmap_put_pointer(&known->scopes, file, scopes);
    }
    AUTO_FREE char *name = python_scopes_qualify(scopes, script->name, script->first_line);
    return profile_string(profile, name);
}

static uint32_t function_of(struct script_locations *known, struct profile *profile,
                            const struct script_function *script)
{
    uint32_t id = (uint32_t)idmap_get(&known->functions, script->key);
    if (id)
        return id;
    struct profile_function function = {.file = profile_string(profile, script->file),
                                        .start_line = script->first_line,
                                        .module =
                                            profile_module(profile, script->language->module, NULL),
                                        .kind = FUNCTION_SCRIPT};
    function.name = function.system_name = qualified_name(known, profile, script, function.file);
    if (script->language->has_overloads && strchr(script->name, '('))
        function.declaration =
            (struct declaration){LINKAGE_LOCAL, function.file, script->first_line,
                                 .variant = profile_string(profile, script->name)};
    id = profile_function(profile, &function);
    idmap_put(&known->functions, script->key, id);
    return id;
}

uint32_t script_location(struct script_locations *known, struct profile *profile,
                         const struct script_frame *frame)
{
    const struct profile_frame named = {function_of(known, profile, frame->function), frame->line};
    const uint64_t key = idmap_pair(named.function, named.line);
    uint32_t location = (uint32_t)idmap_get(&known->locations, key);
    if (!location) {
        location = profile_location(profile, profile->functions.items[named.function].module, 0,
                                    &named, 1);
        idmap_put(&known->locations, key, location);
    }
    return location;
}

uint32_t generated_code_location(struct script_locations *known, struct profile *profile)
{
    if (known->generated_code)
        return known->generated_code;
    const struct profile_function function = {.name = profile_string(profile, "[generated code]"),
                                              .module = profile_module(profile, JIT_MODULE, NULL),
                                              .kind = FUNCTION_JIT,
                                              .role = ROLE_PLUMBING};
    const struct profile_frame frame = {.function = profile_function(profile, &function)};
    return known->generated_code = profile_location(profile, function.module, 0, &frame, 1);
}
