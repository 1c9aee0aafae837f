/*
 * Files are matched first, by the longest end that their paths share. Then the functions of one
 * name in one file are matched in their order, each as near as can be to where its neighbours'
 * movement puts it. A profile knows only what was sampled, so all this is inference: what is known
 * not to have changed, such as a build that both profiles have, is left as it is.
 */
#include "report/query/identity/counterparts.h"

#include "format/base/path.h"
#include "format/base/text.h"
#include "format/profile/frame_name.h"
#include "report/query/identity/identity.h"
#include "report/query/identity/moved_files.h"
#include "report/query/tally.h"

#define MAX_PAIRINGS 65536

enum side {
    OWN,
    MODEL,
};

/* One declaration of one name. Its strings are those of the profile that is being changed. */
struct entry {
    uint64_t name; /* a hash */
    struct declaration declaration;
    enum side side;
    uint32_t function;
    uint32_t last_line; /* the highest with a sample */
    bool is_script, is_anonymous, is_top_level;
    bool is_settled;
};
typedef VEC(struct entry) entry_vec;

/* A function that is the only one of its name in its file, on both sides. */
struct landmark {
    uint64_t position; /* the file and the own line, as a pair */
    int64_t shift;
};

struct matcher {
    struct profile *profile;
    const struct profile *sides[2];
    enum kinship kinship;
    entry_vec entries;
    VEC(struct landmark) landmarks;
    struct idmap unmoved_lines; /* by file: nothing has moved up to this one */
    struct idmap changed_files;
};

static void matcher_deinit(struct matcher *matcher)
{
    VEC_FREE(&matcher->entries);
    VEC_FREE(&matcher->landmarks);
    idmap_deinit(&matcher->unmoved_lines);
    idmap_deinit(&matcher->changed_files);
}

/* By own module: whether the model has this very build of it, and no other. */
static bool *find_same_builds(const struct profile *profile, const struct profile *model)
{
    AUTO_TALLY struct tally builds = {0};
    AUTO_TALLY struct tally by_name = {0};
    for (uint32_t i = 1; i < model->modules.count; i++) {
        const uint32_t build_id = model->modules.items[i].build_id;
        tally_add(&builds, hash_text(profile_text(model, build_id)), 0);
        tally_add(&by_name, hash_text(module_name(model, i)), build_id);
    }
    bool *is_same = NEW_ARRAY(bool, profile->modules.count);
    for (uint32_t i = 1; i < profile->modules.count; i++) {
        const char *build_id = profile_text(profile, profile->modules.items[i].build_id);
        is_same[i] = *build_id && tally_has(&builds, hash_text(build_id)) &&
                     !tally_is_mixed(&by_name, hash_text(module_name(profile, i)));
    }
    return is_same;
}

static bool is_top_level(const char *name)
{
    return strcmp(name, "<module>") == 0 || strcmp(name, "<main>") == 0;
}

/* Python's "<lambda>" and "<listcomp>", Ruby's "block in", and native closures. */
static bool is_anonymous(const char *name)
{
    return strchr(name, '{') || strstr(name, " in ") ||
           (text_ends_with(name, ">") && !strchr(name, ' ') && !is_top_level(name));
}

static uint32_t own_string(struct matcher *matcher, enum side side, uint32_t string)
{
    return profile_string(matcher->profile, profile_text(matcher->sides[side], string));
}

/*
 * A model grows with each file that is merged, so only what is in question is taken from it. A
 * function that is not has an entry only if it is the first to name its file.
 */
static void add_entries(struct matcher *matcher, enum side side, const bool *is_in_question)
{
    const struct profile *profile = matcher->sides[side];
    AUTO_FREE uint32_t *last_lines = NEW_ARRAY(uint32_t, profile->functions.count);
    AUTO_FREE uint32_t *files = NEW_ARRAY(uint32_t, strtab_count(&profile->strings));
    VEC_FOR (frame, &profile->frames)
        last_lines[frame->function] = MAX(last_lines[frame->function], frame->line);
    for (uint32_t i = 1; i < profile->functions.count; i++) {
        const struct profile_function *function = &profile->functions.items[i];
        struct declaration declared = declaration_of(function);
        if (!has_identity(function) || (!declared.linkage && !declared.variant) ||
            (!is_in_question[i] && (!declared.file || files[declared.file])))
            continue;
        if (!files[declared.file])
            files[declared.file] =
                simplified_path(matcher->profile, own_string(matcher, side, declared.file));
        declared.file = files[declared.file];
        declared.variant = own_string(matcher, side, declared.variant);
        const char *name = profile_text(profile, function->name);
        const bool is_script = function->kind == FUNCTION_SCRIPT;
        VEC_PUSH(&matcher->entries, {.name = TALLY_KEY(hash_text(name), is_script),
                                     .declaration = declared,
                                     .side = side,
                                     .function = i,
                                     .last_line = last_lines[i],
                                     .is_script = is_script,
                                     .is_anonymous = is_anonymous(name),
                                     .is_top_level = is_top_level(name),
                                     .is_settled = !is_in_question[i]});
    }
}

static void match_files(struct matcher *matcher)
{
    CLEANUP(moved_files_deinit) struct moved_files files = {0};
    VEC_FOR (entry, &matcher->entries)
        if (entry->declaration.file)
            moved_files_add(&files, entry->side == MODEL, entry->declaration.file,
                            !entry->is_script     ? FILE_COMPILED
                            : entry->is_top_level ? FILE_RUN_SCRIPT
                                                  : FILE_SCRIPT);
    moved_files_match(&files, &matcher->profile->strings, matcher->kinship == SAME_PROGRAM);
    VEC_FOR (entry, &matcher->entries)
        if (entry->side == OWN && !entry->is_settled)
            entry->declaration.file = moved_files_find(&files, entry->declaration.file);
}

static uint64_t position_of(const struct entry *entry)
{
    return idmap_pair(entry->declaration.line, entry->declaration.column);
}

static int compare_entries(const void *a, const void *b, void *context)
{
    (void)context;
    const struct entry *left = a, *right = b;
    if (left->name != right->name)
        return COMPARE(left->name, right->name);
    if (left->declaration.file != right->declaration.file)
        return COMPARE(left->declaration.file, right->declaration.file);
    if (left->side != right->side)
        return COMPARE(left->side, right->side);
    return COMPARE(position_of(left), position_of(right));
}

/* Sorted entries that lie together. */
struct group {
    struct entry *first, *end;
};

static bool next_group(const entry_vec *entries, bool within_file, struct group *group)
{
    group->first = group->end = group->end ? group->end : entries->items;
    while (entries->count && group->end < entries->items + entries->count &&
           group->end->name == group->first->name &&
           (!within_file || group->end->declaration.file == group->first->declaration.file))
        group->end++;
    return group->end != group->first;
}

/* The side's first entry, if all of them are declared alike. Otherwise NULL. */
static const struct entry *sole_entry(struct group group, enum side side)
{
    const struct entry *sole = NULL;
    for (const struct entry *entry = group.first; entry < group.end; entry++) {
        if (entry->side != side)
            continue;
        sole = sole ? sole : entry;
        if (memcmp(&entry->declaration, &sole->declaration, sizeof sole->declaration) != 0)
            return NULL;
    }
    return sole;
}

static const char *binary_of(const struct matcher *matcher, const struct entry *entry)
{
    const struct profile *profile = matcher->sides[entry->side];
    return module_name(profile, profile->functions.items[entry->function].module);
}

/* `files` has the files of each side. A static function does not leave a file that is still there.
 */
static bool may_have_moved(const struct matcher *matcher, const struct tally *files,
                           const struct entry *own, const struct entry *model)
{
    const struct declaration *from = &own->declaration, *to = &model->declaration;
    if (own->is_script || own->is_settled || model->is_settled ||
        (matcher->kinship != SAME_PROGRAM &&
         strcmp(binary_of(matcher, own), binary_of(matcher, model)) != 0))
        return false;
    if (!from->file || !to->file || from->linkage != LINKAGE_LOCAL || to->linkage != LINKAGE_LOCAL)
        return true;
    return !tally_has(files, idmap_pair(MODEL, from->file)) &&
           !tally_has(files, idmap_pair(OWN, to->file));
}

static bool has_binary(const struct profile *profile, const char *name)
{
    for (uint32_t i = 1; i < profile->modules.count; i++)
        if (strcmp(module_name(profile, i), name) == 0)
            return true;
    return false;
}

/* A native function that is alone with its name may have changed its file, or its binary's name. */
static void match_across_files(struct matcher *matcher)
{
    AUTO_TALLY struct tally files = {0};
    VEC_FOR (entry, &matcher->entries)
        tally_add(&files, idmap_pair(entry->side, entry->declaration.file), 0);
    for (struct group group = {0}; next_group(&matcher->entries, false, &group);) {
        const struct entry *own = sole_entry(group, OWN), *model = sole_entry(group, MODEL);
        if (!own || !model || !may_have_moved(matcher, &files, own, model))
            continue;
        const char *binary = binary_of(matcher, own);
        const bool is_renamed = strcmp(binary, binary_of(matcher, model)) != 0;
        if (is_renamed && has_binary(matcher->sides[MODEL], binary))
            continue;
        /* Without a file it would go by its library's name, unless it is shared. */
        struct declaration adopted = model->declaration;
        if (is_renamed && adopted.linkage == LINKAGE_EXTERNAL && !adopted.file)
            adopted.linkage = LINKAGE_SHARED;
        for (struct entry *entry = group.first; entry < group.end; entry++) {
            if (entry->side == OWN) {
                entry->declaration = adopted;
                entry->is_settled = true;
            }
        }
    }
}

static void find_landmarks(struct matcher *matcher)
{
    for (struct group group = {0}; next_group(&matcher->entries, true, &group);) {
        const struct entry *own = sole_entry(group, OWN), *model = sole_entry(group, MODEL);
        if (!own || !model || own->is_anonymous || own->is_settled || !own->declaration.line ||
            !model->declaration.line)
            continue;
        const uint32_t file = own->declaration.file, line = own->declaration.line;
        const int64_t shift = (int64_t)model->declaration.line - line;
        VEC_PUSH(&matcher->landmarks, {idmap_pair(file, line), shift});
        const bool ends_alike = own->is_script && own->last_line == model->last_line;
        const uintptr_t reach = ends_alike ? MAX(line, own->last_line) : line;
        if (shift)
            idmap_put(&matcher->changed_files, file, true);
        else
            idmap_put(&matcher->unmoved_lines, file,
                      MAX(reach, idmap_get(&matcher->unmoved_lines, file)));
    }
    VEC_SORT_BY(&matcher->landmarks, position);
}

static int64_t expected_line(const struct matcher *matcher, uint32_t file, uint64_t position)
{
    const uint32_t line = (uint32_t)(position >> 32);
    const size_t number = VEC_COUNT_UP_TO(&matcher->landmarks, position, idmap_pair(file, line));
    const struct landmark *above = number ? &matcher->landmarks.items[number - 1] : NULL;
    return line + (above && above->position >> 32 == file ? above->shift : 0);
}

/*
 * Pairs all of the shorter list with some of the longer, in order, at the least sum of distances.
 * `partners` gets, for each own position, the model's or 0.
 */
static void pair_in_order(const struct matcher *matcher, uint32_t file, const u64_vec positions[2],
                          uint64_t *partners)
{
    const enum side shorter = positions[OWN].count <= positions[MODEL].count ? OWN : MODEL;
    const size_t rows = positions[shorter].count, width = positions[!shorter].count + 1;
    AUTO_FREE uint64_t *costs = NEW_ARRAY(uint64_t, (rows + 1) * width);
    for (size_t i = 1; i <= rows; i++) {
        for (size_t j = i; j < width; j++) {
            const uint64_t own = positions[OWN].items[(shorter == OWN ? i : j) - 1],
                           model = positions[MODEL].items[(shorter == OWN ? j : i) - 1];
            const int64_t distance = expected_line(matcher, file, own) - (int64_t)(model >> 32);
            const uint64_t paired = costs[(i - 1) * width + j - 1] + 2 * (uint64_t)llabs(distance) +
                                    ((uint32_t)own != (uint32_t)model);
            costs[i * width + j] = j > i ? MIN(paired, costs[i * width + j - 1]) : paired;
        }
    }
    for (size_t i = rows, j = width - 1; i > 0; j--) {
        if (j > i && costs[i * width + j] == costs[i * width + j - 1])
            continue;
        partners[(shorter == OWN ? i : j) - 1] =
            positions[MODEL].items[(shorter == OWN ? j : i) - 1];
        i--;
    }
}

static bool is_free_to_move(const struct matcher *matcher, const struct entry *entry)
{
    const struct declaration *declared = &entry->declaration;
    const bool has_changed = idmap_get(&matcher->changed_files, declared->file);
    if (entry->is_settled || !declared->line || declared->linkage != LINKAGE_LOCAL)
        return false;
    return has_changed || ((!entry->is_script || matcher->kinship == SAME_PROGRAM) &&
                           declared->line > idmap_get(&matcher->unmoved_lines, declared->file));
}

static bool holds(const u64_vec *sorted, uint64_t position, size_t *index)
{
    const size_t number =
        count_keys_up_to(sorted->items, sorted->count, sizeof position, 0, position);
    *index = number - 1;
    return number && sorted->items[number - 1] == position;
}

static void match_positions(const struct matcher *matcher, struct group group, u64_vec positions[2])
{
    positions[OWN].count = positions[MODEL].count = 0;
    for (const struct entry *entry = group.first; entry < group.end; entry++) {
        u64_vec *list = &positions[entry->side];
        if (is_free_to_move(matcher, entry) &&
            (!list->count || VEC_LAST(list) != position_of(entry)))
            VEC_PUSH(list, position_of(entry));
    }
    const size_t pairings = positions[OWN].count * positions[MODEL].count;
    if (!pairings || pairings > MAX_PAIRINGS)
        return;
    AUTO_FREE uint64_t *partners = NEW_ARRAY(uint64_t, positions[OWN].count);
    pair_in_order(matcher, group.first->declaration.file, positions, partners);
    for (struct entry *entry = group.first; entry < group.end && entry->side == OWN; entry++) {
        size_t index, taken;
        if (!is_free_to_move(matcher, entry) || !holds(&positions[OWN], position_of(entry), &index))
            continue;
        if (partners[index]) {
            entry->declaration.line = (uint32_t)(partners[index] >> 32);
            entry->declaration.column = (uint32_t)partners[index];
        } else if (holds(&positions[MODEL], position_of(entry), &taken)) {
            entry->declaration.column = COLUMN_OF_OTHER_VERSION;
        }
    }
}

/* Whether the model has each function that is in question, declared at the same place. */
static bool has_nothing_new(const struct profile *profile, const bool *is_same_build,
                            const struct profile *model, const bool *is_in_question)
{
    AUTO_TALLY struct tally known = {0};
    for (size_t i = 1; i < model->functions.count; i++) {
        const struct declaration declared = declaration_of(&model->functions.items[i]);
        if (is_in_question[i])
            tally_add(&known,
                      TALLY_KEY(model->functions.items[i].name, declared.file, declared.line), 0);
    }
    for (size_t i = 1; i < profile->functions.count && known.values.count; i++) {
        const struct profile_function *function = &profile->functions.items[i];
        const struct declaration declared = declaration_of(function);
        if (!has_identity(function) || is_same_build[function->module] ||
            (!declared.linkage && !declared.variant))
            continue;
        const uint32_t name = strtab_find(&model->strings, profile_text(profile, function->name)),
                       file = strtab_find(&model->strings, profile_text(profile, declared.file));
        if (function->kind != FUNCTION_SCRIPT || (declared.file && !file) ||
            !tally_has(&known, TALLY_KEY(name, file, declared.line)))
            return false;
    }
    return true;
}

void adopt_declarations(struct profile *profile, const struct profile *model, enum kinship kinship)
{
    CLEANUP(matcher_deinit)
    struct matcher matcher = {profile, {profile, model}, .kinship = kinship};
    AUTO_FREE bool *is_same_build = find_same_builds(profile, model);
    AUTO_FREE bool *is_shared = shared_names(model, profile, is_same_build);
    AUTO_FREE bool *is_in_question =
        NEW_ARRAY(bool, MAX(profile->functions.count, model->functions.count));
    for (size_t i = 0; i < model->functions.count; i++)
        is_in_question[i] = is_shared[model->functions.items[i].name];
    if (has_nothing_new(profile, is_same_build, model, is_in_question))
        return;
    add_entries(&matcher, MODEL, is_in_question);
    for (size_t i = 0; i < profile->functions.count; i++)
        is_in_question[i] = !is_same_build[profile->functions.items[i].module];
    add_entries(&matcher, OWN, is_in_question);
    match_files(&matcher);
    VEC_SORT(&matcher.entries, compare_entries, NULL);
    match_across_files(&matcher);
    VEC_SORT(&matcher.entries, compare_entries, NULL);
    find_landmarks(&matcher);
    u64_vec positions[2] = {0};
    for (struct group group = {0}; next_group(&matcher.entries, true, &group);)
        match_positions(&matcher, group, positions);
    VEC_FREE(&positions[OWN]);
    VEC_FREE(&positions[MODEL]);
    VEC_FOR (entry, &matcher.entries)
        if (entry->side == OWN)
            profile->functions.items[entry->function].declaration = entry->declaration;
}
