#include "record/runtime/script_functions.h"

#include "format/base/clock.h"

/* For a generation that fills faster than it can be closed. */
#define MAX_GENERATION_BYTES (32 * MIB)

static void generation_destroy(struct function_generation *generation)
{
    idmap_deinit(&generation->by_key);
    arena_deinit(&generation->storage);
    strtab_deinit(&generation->files);
    free(generation);
}

void script_functions_deinit(struct script_functions *functions)
{
    VEC_FOR (generation, &functions->generations)
        generation_destroy(*generation);
    VEC_FREE(&functions->generations);
    functions->open = NULL;
}

void script_functions_enter(struct script_functions *functions, struct function_generation **held)
{
    if (*held && *held == __atomic_load_n(&functions->open, __ATOMIC_RELAXED))
        return;
    pthread_mutex_lock(&functions->lock);
    if (*held)
        (*held)->readers--;
    if (!functions->open) {
        struct function_generation *created = NEW(struct function_generation);
        created->number = ++functions->last_number;
        VEC_PUSH(&functions->generations, created);
        __atomic_store_n(&functions->open, created, __ATOMIC_RELAXED);
    }
    *held = functions->open;
    (*held)->readers++;
    pthread_mutex_unlock(&functions->lock);
}

static const struct script_function *keep(struct function_generation *generation,
                                          struct script_function function)
{
    if (generation->bytes > MAX_GENERATION_BYTES && !idmap_get(&generation->by_key, function.key)) {
        function = (struct script_function){
            .language = function.language, .name = "[too many functions]", .file = ""};
        function.key = script_function_key(&function);
    }
    const struct script_function *kept = idmap_get_pointer(&generation->by_key, function.key);
    if (kept)
        return kept;
    const size_t name_size = strlen(function.name) + 1;
    generation->bytes +=
        2 * sizeof function + name_size +
        (strtab_add(&generation->files, function.file) ? strlen(function.file) : 0);
    function.name = arena_copy(&generation->storage, function.name, name_size);
    function.file = strtab_keep(&generation->files, function.file);
    kept = arena_copy(&generation->storage, &function, sizeof function);
    idmap_put_pointer(&generation->by_key, function.key, kept);
    return kept;
}

const struct script_function *script_functions_keep(struct script_functions *functions,
                                                    struct function_generation *held,
                                                    struct script_function function)
{
    function.key = script_function_key(&function);
    pthread_mutex_lock(&functions->lock);
    const struct script_function *kept = keep(held, function);
    pthread_mutex_unlock(&functions->lock);
    return kept;
}

void script_functions_tidy(struct script_functions *functions, uint64_t sent_until)
{
    pthread_mutex_lock(&functions->lock);
    if (functions->open && functions->open->bytes > GENERATION_BYTES)
        __atomic_store_n(&functions->open, NULL, __ATOMIC_RELAXED);
    for (size_t i = functions->generations.count; i-- > 0;) {
        struct function_generation *generation = functions->generations.items[i];
        if (generation == functions->open || generation->readers)
            continue;
        if (!generation->unused_since) {
            generation->unused_since = clock_now();
        } else if (generation->unused_since < sent_until) {
            generation_destroy(generation);
            VEC_SPLICE(&functions->generations, i, 1, 0);
        }
    }
    pthread_mutex_unlock(&functions->lock);
}
