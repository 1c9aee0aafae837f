/*
 * One function has many entries in a profile: for each module, each clone, each file that its lines
 * are in. The entries that share a name are put through a few rounds. In each, an entry that lacks
 * a fact takes it from those that can only be the same function, and then shows the fact only if
 * those that still read alike disagree on it: first the parameters, then the file, then the line
 * and column. So entries end with the same title exactly when no known fact parts them.
 */
#include "report/query/identity/namesakes.h"

#include "format/base/path.h"
#include "format/base/text.h"
#include "format/profile/frame_name.h"
#include "format/profile/stack_copier.h"
#include "report/query/identity/counterparts.h"
#include "report/query/identity/identity.h"
#include "report/query/tally.h"
#include "symbol/elf/demangle.h"

#define UNNAMED_TYPE "{unnamed type}"
#define MAX_FUNCTIONS_SEEN 65536

/* Its strings are the profile's. */
struct namesake {
    struct profile_function *function;
    struct declaration declaration;
    uint32_t name;        /* as it reads so far */
    uint32_t signature;   /* or 0 */
    uint32_t owner;       /* the library, or 0 for any program */
    bool lacks_signature; /* which others of its name show */
};
typedef VEC(struct namesake) namesake_vec;

static uint64_t name_key(const struct namesake *each)
{
    return idmap_pair(each->name, each->function->kind);
}

/* A lambda's name without what its symbol and its debug information spell differently. */
static uint64_t lambda_key(const struct profile *profile, const struct profile_function *function)
{
    AUTO_BUF struct buf outline = {0};
    int depth = 0;
    for (const char *at = profile_text(profile, function->name); *at; at++) {
        depth += (*at == '{') - (*at == '}');
        if (depth == 0)
            buf_add_byte(&outline, (uint8_t)*at);
    }
    const struct declaration *declared = &function->declaration;
    return TALLY_KEY(hash_text(buf_text(&outline)), declared->file, declared->line,
                     declared->column);
}

static bool is_placed_and_named(const struct profile *profile,
                                const struct profile_function *function, const char *part)
{
    return function->declaration.column && strstr(profile_text(profile, function->name), part);
}

/* Only a symbol holds the number that GCC gives a lambda, so inlined copies take it from there. */
static void join_lambdas(struct profile *profile)
{
    AUTO_TALLY struct tally names = {0};
    VEC_FOR (function, &profile->functions)
        if (is_placed_and_named(profile, function, "{lambda") &&
            !is_placed_and_named(profile, function, UNNAMED_TYPE))
            tally_add(&names, lambda_key(profile, function), function->name);
    VEC_FOR (function, &profile->functions)
        if (names.values.count && is_placed_and_named(profile, function, UNNAMED_TYPE))
            function->title.name = tally_sole(&names, lambda_key(profile, function));
}

static uint32_t name_so_far(const struct profile_function *function)
{
    return function->title.name ? function->title.name : function->name;
}

/* Every program has these, and scripts look for them at the root of a stack. */
static bool is_entry_point(const char *name)
{
    return strcmp(name, "main") == 0 || strcmp(name, "_start") == 0;
}

static bool look_the_same(const struct profile_function *a, const struct profile_function *b)
{
    const struct declaration left = declaration_of(a), right = declaration_of(b);
    return a->system_name == b->system_name && a->module == b->module &&
           memcmp(&left, &right, sizeof left) == 0;
}

/* Two programs never share a process, and are as a rule two builds of one. */
static uint32_t owner_of(struct profile *profile, uint32_t module)
{
    const char *name = module_name(profile, module), *suffix = strstr(name, ".so");
    return suffix ? strtab_intern_bytes(&profile->strings, name, (size_t)(suffix - name) + 3) : 0;
}

static void find_namesakes(struct profile *profile, namesake_vec *namesakes)
{
    const size_t string_count = strtab_count(&profile->strings);
    AUTO_FREE uint32_t *first = NEW_ARRAY(uint32_t, string_count);
    AUTO_FREE bool *is_contested = NEW_ARRAY(bool, string_count);
    const struct profile_function *functions = profile->functions.items;
    for (uint32_t i = 1; i < profile->functions.count; i++) {
        const uint32_t name = name_so_far(&functions[i]);
        first[name] = first[name] ? first[name] : i;
        is_contested[name] |= !look_the_same(&functions[first[name]], &functions[i]);
    }
    VEC_FOR (function, &profile->functions) {
        const uint32_t name = name_so_far(function);
        if (!is_contested[name] || !has_identity(function) ||
            (function->kind == FUNCTION_NATIVE && is_entry_point(profile_text(profile, name))))
            continue;
        struct namesake each = {function, declaration_of(function), name,
                                .owner = owner_of(profile, function->module)};
        each.declaration.file = simplified_path(profile, each.declaration.file);
        VEC_PUSH(namesakes, each);
    }
}

static uint32_t signature_of(struct profile *profile, const struct namesake *each)
{
    const char *symbol = profile_text(profile, each->function->system_name);
    AUTO_BUF struct buf signature = {0};
    if (each->declaration.variant || each->function->kind != FUNCTION_NATIVE ||
        !demangle_signature(symbol, &signature))
        return each->declaration.variant;
    /* Code that the linker has folded may bear the symbol of another function. */
    AUTO_BUF struct buf name = {0};
    demangle(symbol, &name);
    const bool is_own = strcmp(buf_text(&name), profile_text(profile, each->function->name)) == 0;
    return is_own ? profile_string(profile, buf_text(&signature)) : 0;
}

static uint64_t position_key(const struct namesake *each)
{
    const struct declaration *declared = &each->declaration;
    return TALLY_KEY(name_key(each), declared->file, declared->line, declared->column);
}

/* GCC gives no symbol to an inlined copy of a static function. */
static void find_signatures(struct profile *profile, namesake_vec *namesakes)
{
    AUTO_TALLY struct tally by_position = {0};
    VEC_FOR (each, namesakes) {
        each->signature = signature_of(profile, each);
        if (each->signature && each->declaration.line)
            tally_add(&by_position, position_key(each), each->signature);
    }
    VEC_FOR (each, namesakes)
        if (!each->signature)
            each->signature = tally_sole(&by_position, position_key(each));
}

/* The last list of parameters with what follows it, as in "(int) const". */
static const char *own_parameters(const char *signature)
{
    int depth = 0;
    for (const char *at = strrchr(signature, ')'); at && at > signature; at--) {
        depth += (*at == ')') - (*at == '(');
        if (depth == 0)
            return at;
    }
    return signature;
}

static uint32_t name_with_parameters(struct profile *profile, const struct namesake *each)
{
    AUTO_FREE char *name = xasprintf("%s%s", profile_text(profile, each->name),
                                     own_parameters(profile_text(profile, each->signature)));
    return profile_string(profile, name);
}

static uint32_t whole_signature(struct profile *profile, const struct namesake *each)
{
    (void)profile;
    return each->signature;
}

static void part_by_signature(struct profile *profile, namesake_vec *namesakes,
                              uint32_t (*spell)(struct profile *, const struct namesake *))
{
    AUTO_TALLY struct tally signatures = {0};
    VEC_FOR (each, namesakes)
        if (each->signature)
            tally_add(&signatures, name_key(each), each->signature);
    VEC_FOR (each, namesakes) {
        if (!tally_is_mixed(&signatures, name_key(each)))
            continue;
        each->lacks_signature = !each->signature;
        each->name = each->signature ? spell(profile, each) : each->name;
    }
}

/* The path without its first name, or NULL. */
static const char *shorter_path(const char *path)
{
    const char *slash = strchr(path, '/');
    return slash ? slash + 1 : NULL;
}

static uint64_t suffix_key(const struct namesake *each, const char *suffix)
{
    return TALLY_KEY(name_key(each), hash_text(suffix));
}

static void add_suffixes(const struct profile *profile, const struct namesake *each,
                         struct tally *files)
{
    for (const char *suffix = profile_text(profile, each->declaration.file); suffix;
         suffix = shorter_path(suffix))
        tally_add(files, suffix_key(each, suffix), each->declaration.file);
}

static bool is_header(const char *path)
{
    const char *extension = strrchr(path_base(path), '.');
    return !extension || extension[1] == 'h';
}

/*
 * A symbol table knows no folders or headers, and takes a part of an external function for a static
 * one. Other copies of the function may know better.
 */
static void complete_from_symbols(const struct profile *profile, namesake_vec *namesakes)
{
    AUTO_TALLY struct tally paths = {0};
    AUTO_TALLY struct tally headers = {0};
    AUTO_TALLY struct tally wholes = {0};
    VEC_FOR (each, namesakes) {
        const struct declaration *declared = &each->declaration;
        if (declared->line)
            add_suffixes(profile, each, &paths);
        if (declared->line && declared->linkage == LINKAGE_LOCAL &&
            is_header(profile_text(profile, declared->file)))
            tally_add(&headers, name_key(each), declared->file);
        if (declared->linkage != LINKAGE_PART)
            tally_add(&wholes,
                      TALLY_KEY(name_key(each), each->function->module,
                                declared->linkage == LINKAGE_EXTERNAL ? 0 : declared->file),
                      0);
    }
    VEC_FOR (each, namesakes) {
        struct declaration *declared = &each->declaration;
        const uint32_t module = each->function->module;
        if (declared->linkage == LINKAGE_PART &&
            !tally_has(&wholes, TALLY_KEY(name_key(each), module, declared->file)) &&
            tally_has(&wholes, TALLY_KEY(name_key(each), module, 0)))
            *declared = (struct declaration){.linkage = LINKAGE_EXTERNAL};
        const uint32_t path =
            tally_sole(&paths, suffix_key(each, profile_text(profile, declared->file)));
        const uint32_t file = path ? path : tally_sole(&headers, name_key(each));
        if (file && !declared->line && (declared->file || declared->variant) &&
            each->function->kind == FUNCTION_NATIVE)
            *declared = (struct declaration){LINKAGE_LOCAL, .file = file};
    }
}

/* An external function goes by its file or else its library, and a shared one goes with that. */
static void place_external(namesake_vec *namesakes)
{
    AUTO_TALLY struct tally by_owner = {0};
    AUTO_TALLY struct tally by_name = {0};
    VEC_FOR (each, namesakes)
        if (each->declaration.linkage == LINKAGE_EXTERNAL && each->declaration.file)
            tally_add(&by_owner, TALLY_KEY(name_key(each), each->owner), each->declaration.file);
    VEC_FOR (each, namesakes) {
        struct declaration *declared = &each->declaration;
        if (declared->linkage != LINKAGE_EXTERNAL)
            continue;
        declared->line = declared->column = 0;
        if (!declared->file)
            declared->file = tally_sole(&by_owner, TALLY_KEY(name_key(each), each->owner));
        declared->file = declared->file ? declared->file : each->owner;
        tally_add(&by_name, name_key(each), declared->file);
    }
    VEC_FOR (each, namesakes)
        if (each->declaration.linkage == LINKAGE_SHARED)
            each->declaration =
                (struct declaration){LINKAGE_SHARED, .file = tally_sole(&by_name, name_key(each))};
}

/* Where those that read alike disagree. */
struct disputes {
    struct tally files, suffixes;
    struct tally lines, columns;
};

static void disputes_deinit(struct disputes *disputes)
{
    tally_deinit(&disputes->files);
    tally_deinit(&disputes->suffixes);
    tally_deinit(&disputes->lines);
    tally_deinit(&disputes->columns);
}

static uint64_t file_key(const struct namesake *each)
{
    return TALLY_KEY(name_key(each), each->declaration.file);
}

static uint64_t line_key(const struct namesake *each)
{
    return TALLY_KEY(file_key(each), each->declaration.line);
}

static void find_disputes(const struct profile *profile, const namesake_vec *namesakes,
                          struct disputes *disputes)
{
    /* Lines that differ only between builds have moved. */
    AUTO_TALLY struct tally lines_in_module = {0};
    VEC_FOR (each, namesakes) {
        const struct declaration *declared = &each->declaration;
        if (!declared->linkage)
            continue;
        tally_add(&disputes->files, name_key(each), declared->file);
        add_suffixes(profile, each, &disputes->suffixes);
        const uint64_t key = TALLY_KEY(file_key(each), each->function->module);
        if (declared->line)
            tally_add(&lines_in_module, key, declared->line);
        if (tally_is_mixed(&lines_in_module, key))
            tally_add(&disputes->lines, file_key(each), 0);
        if (declared->column || each->function->kind == FUNCTION_SCRIPT)
            tally_add(&disputes->columns, line_key(each), declared->column);
    }
}

static const char *least_path(const struct profile *profile, const struct disputes *disputes,
                              const struct namesake *each)
{
    const char *least = profile_text(profile, each->declaration.file);
    for (const char *suffix = least; suffix; suffix = shorter_path(suffix))
        if (*suffix && !tally_is_mixed(&disputes->suffixes, suffix_key(each, suffix)))
            least = suffix;
    return least;
}

static uint32_t least_place(struct profile *profile, const struct disputes *disputes,
                            const struct namesake *each)
{
    const struct declaration *declared = &each->declaration;
    const bool needs_column =
        declared->column && tally_is_mixed(&disputes->columns, line_key(each));
    const bool needs_line = declared->line && (needs_column || each->lacks_signature ||
                                               tally_has(&disputes->lines, file_key(each)));
    if (!declared->file || (!needs_line && !tally_is_mixed(&disputes->files, name_key(each))))
        return 0;
    AUTO_BUF struct buf place = {0};
    buf_add_text(&place, least_path(profile, disputes, each));
    if (needs_line)
        buf_printf(&place, ":%u", declared->line);
    if (needs_column && declared->column == COLUMN_OF_OTHER_VERSION)
        buf_add_text(&place, " of another version");
    else if (needs_column)
        buf_printf(&place, ":%u", declared->column);
    return profile_string(profile, buf_text(&place));
}

static uint64_t module_key(const struct profile *profile, const struct namesake *each)
{
    return TALLY_KEY(name_key(each), profile->modules.items[each->function->module].path);
}

static void give_titles(struct profile *profile, const namesake_vec *namesakes)
{
    CLEANUP(disputes_deinit) struct disputes disputes = {0};
    AUTO_TALLY struct tally places = {0};
    find_disputes(profile, namesakes, &disputes);
    VEC_FOR (each, namesakes) {
        struct function_title *title = &each->function->title;
        title->name = each->name == each->function->name ? 0 : each->name;
        title->place = least_place(profile, &disputes, each);
        tally_add(&places, module_key(profile, each), title->place);
    }
    VEC_FOR (each, namesakes)
        each->function->title.module_suffices = each->function->kind == FUNCTION_NATIVE &&
                                                !each->lacks_signature &&
                                                !tally_is_mixed(&places, module_key(profile, each));
}

void profile_tell_apart(struct profile *profile)
{
    VEC_FOR (function, &profile->functions)
        function->title = (struct function_title){0};
    join_lambdas(profile);
    AUTO_VEC namesake_vec namesakes = {0};
    find_namesakes(profile, &namesakes);
    find_signatures(profile, &namesakes);
    part_by_signature(profile, &namesakes, name_with_parameters);
    part_by_signature(profile, &namesakes, whole_signature);
    complete_from_symbols(profile, &namesakes);
    place_external(&namesakes);
    give_titles(profile, &namesakes);
}

void profile_add_namesakes(struct profile *to, const struct profile *from)
{
    AUTO_FREE bool *is_shared = shared_names(from, to, NULL);
    CLEANUP(stack_copier_deinit) struct stack_copier copier;
    stack_copier_init(&copier, to, from);
    for (uint32_t i = 1; i < from->functions.count; i++) {
        const struct profile_function *function = &from->functions.items[i];
        if (has_identity(function) && is_shared[function->name])
            copy_function(&copier, i);
    }
}

void profile_tell_apart_in_series(struct profile *profile, struct profile *seen)
{
    adopt_declarations(profile, seen, MAYBE_OTHER_PROGRAM);
    profile_add_namesakes(profile, seen);
    profile_tell_apart(profile);
    if (seen->functions.count > MAX_FUNCTIONS_SEEN) {
        profile_deinit(seen);
        profile_init(seen, false);
    }
    CLEANUP(stack_copier_deinit) struct stack_copier copier;
    stack_copier_init(&copier, seen, profile);
    for (uint32_t i = 1; i < profile->functions.count; i++)
        if (has_identity(&profile->functions.items[i]))
            copy_function(&copier, i);
}
