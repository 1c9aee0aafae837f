#include "record/runtime/v8/v8_functions.h"

#include <ctype.h>

#include "format/base/text.h"
#include "record/runtime/v8/js_source.h"

#define MAX_SOURCE_LENGTH (32 * MIB)
#define MAX_LISTED_VARIABLES 75 /* more have their names in one table */
#define DEBUG_INFO_SCRIPT 24    /* before V8 12, such an object may stand in for the script */
#define OBJECT_BYTES 128        /* enough of any object that is read here */

struct class_method {
    uint64_t position;
    const char *class_name;
};

struct js_script {
    const char *file;
    uint32_t first_line; /* 0 if its text could not be read */
    size_t line_count, method_count;
    const uint32_t *line_starts;
    const struct class_method *methods;
};

struct js_closure {
    struct code_unit unit;
    struct js_function *function;
};

static const char *keep_text(struct script_walk *walk, struct buf *text)
{
    return code_cache_keep(&walk->process->code, buf_text(text), text->size + 1);
}

static void keep_methods(struct script_walk *walk, struct js_text text, struct js_script *script)
{
    AUTO_VEC js_method_vec found = {0};
    js_find_methods(text, &found);
    struct class_method *methods =
        code_cache_alloc(&walk->process->code, found.count * sizeof *methods);
    for (size_t i = 0; i < found.count; i++) {
        const struct js_method *each = &found.items[i];
        methods[i].position = each->position;
        if (i && each->class_start == each[-1].class_start) {
            methods[i].class_name = methods[i - 1].class_name;
            continue;
        }
        walk->name.size = 0;
        text_add_units(&walk->name,
                       cursor_over(text.bytes + each->class_start * text.width,
                                   each->class_length * text.width),
                       text.width);
        methods[i].class_name = keep_text(walk, &walk->name);
    }
    script->methods = methods;
    script->method_count = found.count;
}

/* The text itself is not kept. */
static void survey_source(struct script_walk *walk, uint64_t object, uint64_t source,
                          struct js_script *script)
{
    AUTO_BUF struct buf characters = {0};
    const size_t width = (uint64_t)v8_string_length(walk, source) <= MAX_SOURCE_LENGTH
                             ? v8_read_string(walk, source, &characters)
                             : 0;
    if (!remote_take_success(&walk->remote) || !width)
        return;
    const struct js_text text = {characters.bytes, characters.size / width, width};
    AUTO_VEC u32_vec starts = {0};
    js_find_lines(text, &starts);
    script->line_starts =
        code_cache_keep(&walk->process->code, starts.items, starts.count * sizeof *starts.items);
    script->line_count = starts.count;
    script->first_line = 1 + (uint32_t)v8_integer(v8_member(walk, object, V8_SCRIPT_FIRST_LINE));
    keep_methods(walk, text, script);
}

/* A module is named by its URL. */
static void make_path(struct buf *name)
{
    static const char scheme[] = "file://";
    char *text = buf_text(name);
    if (!text_starts_with(text, scheme))
        return;
    size_t size = 0;
    for (const char *at = text + strlen(scheme); *at && *at != '?'; size++) {
        const bool is_escape =
            *at == '%' && isxdigit((unsigned char)at[1]) && isxdigit((unsigned char)at[2]);
        text[size] = (char)(is_escape ? strtol((char[]){at[1], at[2], 0}, NULL, 16) : *at);
        at += is_escape ? 3 : 1;
    }
    name->size = size;
}

static const struct js_script *script_at(struct script_walk *walk, uint64_t object)
{
    const uint64_t source = v8_member(walk, object, V8_SCRIPT_SOURCE);
    walk->file.size = 0;
    if (!v8_add_string(walk, v8_member(walk, object, V8_SCRIPT_NAME), &walk->file) ||
        !walk->file.size)
        buf_add_text(&walk->file, "<eval>");
    /* It moves, and each worker counts its scripts from the same number. */
    const uint64_t key =
        v8_key(KEY_SCRIPT, hash_mix(hash_mix(hash_bytes(walk->file.bytes, walk->file.size),
                                             v8_member(walk, object, V8_SCRIPT_ID)),
                                    (uint64_t)v8_string_length(walk, source)));
    struct js_script *script = idmap_get_pointer(&walk->process->code.places, key);
    if (script || walk->remote.failed)
        return script;
    script = CODE_CACHE_NEW(&walk->process->code, struct js_script);
    make_path(&walk->file);
    script->file = keep_text(walk, &walk->file);
    survey_source(walk, object, source, script);
    idmap_put_pointer(&walk->process->code.places, key, script);
    return script;
}

static uint32_t line_at(const struct js_script *script, int64_t position)
{
    if (!script || !script->first_line || position < 0)
        return 0;
    size_t low = 0;
    for (size_t high = script->line_count; low < high;) {
        const size_t middle = low + (high - low) / 2;
        if (script->line_starts[middle] <= position)
            low = middle + 1;
        else
            high = middle;
    }
    return (uint32_t)MAX((int64_t)(int32_t)script->first_line + (int64_t)low, INT64_C(0));
}

struct script_frame js_frame_at(const struct js_function *function, int64_t position)
{
    return (struct script_frame){.function = function->function,
                                 .line = line_at(function->script, position)};
}

static const char *class_at(const struct js_script *script, int64_t position)
{
    const size_t before = script ? count_keys_up_to(script->methods, script->method_count,
                                                    sizeof *script->methods, 0, (uint64_t)position)
                                 : 0;
    return before && script->methods[before - 1].position == (uint64_t)position
               ? script->methods[before - 1].class_name
               : NULL;
}

/*
 * After a scope's variables come the function's name and a number, then perhaps a name that was
 * inferred for it. Its start and end follow, unless they came before the variables. Returns the
 * start, and leaves the name in the walk's.
 */
static int64_t read_scope(struct script_walk *walk, uint64_t scope)
{
    const uint64_t count_index = v8_at(walk, V8_SCOPE_VARIABLE_COUNT),
                   first_index = v8_at(walk, V8_SCOPE_FIRST_VARIABLE),
                   count = v8_word(walk, scope, 8 + 8 * count_index) >> 32;
    uint64_t offset = 8 + 8 * (first_index + count + (count < MAX_LISTED_VARIABLES ? count : 1));
    v8_add_string(walk, v8_word(walk, scope, offset), &walk->name);
    offset += 16;
    const uint64_t inferred = v8_word(walk, scope, offset);
    if (!walk->name.size)
        v8_add_string(walk, inferred, &walk->name);
    offset += v8_is_object(inferred) ? 8 : 0;
    const uint64_t start =
        v8_word(walk, scope, first_index > count_index + 1 ? 16 + 8 * count_index : offset);
    return v8_is_integer(start) ? v8_integer(start) : -1;
}

static void witness(struct script_walk *walk, struct code_unit *unit, uint64_t object,
                    enum v8_fact member, size_t size)
{
    code_unit_witness(&walk->process->code, &walk->remote, unit, object - 1 + v8_at(walk, member),
                      size);
}

/* No two functions have the same number in the same script. */
static bool find_script(struct script_walk *walk, struct js_function *function)
{
    uint64_t object = v8_member(walk, function->shared, V8_SHARED_SCRIPT);
    witness(walk, &function->unit, function->shared, V8_SHARED_SCRIPT, 8);
    if (v8_has_type(walk, object, V8_TYPE_DEBUG_INFO))
        object = v8_word(walk, object, DEBUG_INFO_SCRIPT);
    if (!v8_has_type(walk, object, V8_TYPE_SCRIPT)) {
        witness(walk, &function->unit, function->shared, V8_SHARED_NAME, 8);
        return true;
    }
    witness(walk, &function->unit, function->shared, V8_SHARED_LITERAL_ID, 4);
    witness(walk, &function->unit, object, V8_SCRIPT_ID, 8);
    return (function->script = script_at(walk, object));
}

static bool describe(struct script_walk *walk, struct js_function *function)
{
    if (!v8_has_type(walk, function->shared, V8_TYPE_SHARED))
        return false;
    const uint64_t name = v8_member(walk, function->shared, V8_SHARED_NAME);
    remote_want(&walk->remote, name - 1, OBJECT_BYTES);
    if (!find_script(walk, function))
        return false;
    int64_t start = -1;
    const bool is_whole_script =
        function->script &&
        !remote_u32(&walk->remote, function->shared - 1 + v8_at(walk, V8_SHARED_LITERAL_ID));
    walk->name.size = walk->file.size = 0;
    if (is_whole_script)
        start = 0;
    else if (v8_has_type(walk, name, V8_TYPE_SCOPE))
        start = read_scope(walk, name);
    else
        v8_add_string(walk, name, &walk->name);
    if (!walk->name.size)
        buf_add_text(&walk->name, "<anonymous>");
    const char *class_name = class_at(function->script, start);
    if (class_name && strcmp(class_name, buf_text(&walk->name)) != 0) {
        AUTO_FREE char *method = buf_take_text(&walk->name);
        buf_printf(&walk->name, "%s.%s", class_name, method);
    }
    buf_add_text(&walk->file, function->script ? function->script->file : "");
    if (walk->remote.failed)
        return false;
    function->function =
        script_walk_function(walk, &language_javascript, line_at(function->script, start));
    return true;
}

struct js_function *js_function_at(struct script_walk *walk, uint64_t shared)
{
    struct code_cache *cache = &walk->process->code;
    struct code_unit *known = code_cache_find(cache, v8_key(KEY_SHARED, shared));
    if (known) {
        code_cache_rely(cache, &walk->remote, known);
        return CONTAINER_OF(known, struct js_function, unit);
    }
    struct js_function found = {.shared = shared};
    const bool is_described = describe(walk, &found);
    if (!remote_take_success(&walk->remote) || !is_described)
        return NULL;
    struct js_function *function = code_cache_keep(&walk->process->code, &found, sizeof found);
    idmap_put_pointer(&cache->units, v8_key(KEY_SHARED, shared), &function->unit);
    return function;
}

struct js_function *js_function_of_closure(struct script_walk *walk, uint64_t closure)
{
    struct code_cache *cache = &walk->process->code;
    if (!v8_is_object(closure))
        return NULL;
    struct code_unit *unit = code_cache_find(cache, v8_key(KEY_CLOSURE, closure));
    struct js_closure *known = unit ? CONTAINER_OF(unit, struct js_closure, unit) : NULL;
    if (known && !known->function->unit.is_stale) {
        /* A young object's address is soon another's, so it earns no trust. */
        code_cache_expect(cache, &walk->remote,
                          (struct expectation){unit, closure - 1 + v8_at(walk, V8_FUNCTION_SHARED),
                                               known->function->shared});
        code_cache_rely(cache, &walk->remote, &known->function->unit);
        return known->function;
    }
    remote_want(&walk->remote, closure - 1 + v8_at(walk, V8_FUNCTION_SHARED), 8);
    struct js_function *function =
        js_function_at(walk, v8_member(walk, closure, V8_FUNCTION_SHARED));
    if (function) {
        struct js_closure *added = CODE_CACHE_NEW(cache, struct js_closure);
        added->function = function;
        idmap_put_pointer(&cache->units, v8_key(KEY_CLOSURE, closure), &added->unit);
    }
    return function;
}
