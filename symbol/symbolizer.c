#include "symbol/symbolizer.h"

#include <dwarf.h>
#include <inttypes.h>

#include "format/base/path.h"
#include "format/base/text.h"
#include "symbol/dwarf/debug_units.h"
#include "symbol/dwarf/die_names.h"
#include "symbol/dwarf/inlines.h"
#include "symbol/dwarf/line_table.h"
#include "symbol/elf/demangle.h"
#include "symbol/elf/demangle_ocaml.h"
#include "symbol/find/file_trail.h"

struct symbolizer {
    struct module *module;
    bool with_lines;
    bool prepared;
    struct error *problem;
    struct debug_units units;
    struct die_names die_names;
    struct declaration_finder declarations;
    struct strtab strings;
    struct idmap shown_names;  /* by the address of the system name, which repeats a great deal */
    struct idmap full_paths;   /* by the address of the path in the line table */
    struct idmap folded_names; /* by the address of the DIE; "" if it is not folded */
    struct ocaml_names ocaml_names;
    struct buf text;
};

struct symbolizer *symbolizer_create(struct module *module, bool with_lines)
{
    struct symbolizer *symbolizer = NEW(struct symbolizer);
    symbolizer->module = module;
    symbolizer->with_lines = with_lines;
    return symbolizer;
}

void symbolizer_destroy(struct symbolizer *symbolizer)
{
    if (!symbolizer)
        return;
    error_destroy(symbolizer->problem);
    die_names_deinit(&symbolizer->die_names);
    declaration_finder_deinit(&symbolizer->declarations);
    debug_units_close(&symbolizer->units);
    strtab_deinit(&symbolizer->strings);
    idmap_deinit(&symbolizer->shown_names);
    idmap_deinit(&symbolizer->full_paths);
    idmap_deinit(&symbolizer->folded_names);
    ocaml_names_deinit(&symbolizer->ocaml_names);
    buf_deinit(&symbolizer->text);
    free(symbolizer);
}

void symbol_batch_deinit(struct symbol_batch *batch)
{
    VEC_FREE(&batch->queries);
    VEC_FREE(&batch->frames);
}

void symbolizer_prepare(struct symbolizer *symbolizer)
{
    if (symbolizer->prepared)
        return;
    symbolizer->prepared = true;
    module_symbols(symbolizer->module);
    symbolizer->problem = debug_units_open(&symbolizer->units, symbolizer->module, DWARF_FOR_NAMES);
}

const char *symbolizer_problem(const struct symbolizer *symbolizer)
{
    return symbolizer->problem ? symbolizer->problem->message : NULL;
}

/* Keeps what has been written to `text`, and empties that. */
static const char *keep_text(struct symbolizer *symbolizer)
{
    const char *kept = strtab_keep(&symbolizer->strings, buf_text(&symbolizer->text));
    symbolizer->text.size = 0;
    return kept;
}

static const char *demangled(struct symbolizer *symbolizer, const char *system_name)
{
    const char *name = idmap_get_pointer(&symbolizer->shown_names, (uintptr_t)system_name);
    if (!name) {
        demangle(system_name, &symbolizer->text);
        const size_t needless = ocaml_needless_length(
            &symbolizer->ocaml_names, module_symbols(symbolizer->module), system_name);
        symbolizer->text.size -= needless < symbolizer->text.size ? needless : 0;
        name = keep_text(symbolizer);
        idmap_put_pointer(&symbolizer->shown_names, (uintptr_t)system_name, name);
    }
    return name;
}

static struct source_frame frame_from_symbols(struct symbolizer *symbolizer, uint64_t elf_address)
{
    const struct symbol *symbol = symtab_find(module_symbols(symbolizer->module), elf_address);
    if (symbol && symbol->name[0])
        return (struct source_frame){
            .name = demangled(symbolizer, symbol->name), .system_name = symbol->name, .file = ""};
    const struct symbol *range = symtab_find(module_unwind_ranges(symbolizer->module), elf_address);
    buf_printf(&symbolizer->text, "%s+0x%" PRIx64, path_base(symbolizer->module->path),
               range ? range->start : elf_address);
    return (struct source_frame){
        .name = keep_text(symbolizer), .system_name = "", .file = "", .unnamed = true};
}

static struct source_frame frame_from_die(struct symbolizer *symbolizer, Dwarf_Die *function)
{
    const char *system_name = die_system_name(function);
    struct source_frame frame = {.system_name = system_name ? system_name : "", .file = ""};
    if (is_mangled(frame.system_name)) {
        frame.name = demangled(symbolizer, system_name);
    } else {
        die_add_name(&symbolizer->die_names, function, &symbolizer->text);
        frame.name = keep_text(symbolizer);
    }
    int line;
    if (symbolizer->with_lines && dwarf_decl_line(function, &line) == 0)
        frame.start_line = (uint32_t)line;
    return frame;
}

static const char *full_path(struct symbolizer *symbolizer, Dwarf_Die *unit, uint64_t number)
{
    const char *path =
        unit_file_as_listed(&symbolizer->declarations.files, &symbolizer->units.file, unit, number);
    if (!path)
        return "";
    const char *full = idmap_get_pointer(&symbolizer->full_paths, (uintptr_t)path);
    if (full)
        return full;
    Dwarf_Attribute attribute;
    const char *directory = dwarf_formstring(dwarf_attr(unit, DW_AT_comp_dir, &attribute));
    /* The directory has been joined already if the line table names it. */
    if (path[0] != '/' && directory && directory[0] &&
        (directory[0] == '/' || !text_starts_with(path, directory)))
        buf_printf(&symbolizer->text, "%s/", directory);
    buf_add_text(&symbolizer->text,
                 symbolizer->text.size && text_starts_with(path, "./") ? path + 2 : path);
    full = keep_text(symbolizer);
    idmap_put_pointer(&symbolizer->full_paths, (uintptr_t)path, full);
    return full;
}

static void set_line_of_call(struct symbolizer *symbolizer, Dwarf_Die *unit, Dwarf_Die *inlined,
                             struct source_frame *caller)
{
    Dwarf_Attribute attribute;
    Dwarf_Word file, line;
    if (dwarf_formudata(dwarf_attr(inlined, DW_AT_call_file, &attribute), &file) == 0)
        caller->file = full_path(symbolizer, unit, file);
    if (dwarf_formudata(dwarf_attr(inlined, DW_AT_call_line, &attribute), &line) == 0)
        caller->line = (uint32_t)line;
}

/* What one walk of a unit has found. */
struct unit_scopes {
    Dwarf_Die *unit;
    scope_vec scopes;
    struct source_frame *frames; /* by scope */
    struct line_table lines;
};

static void set_line_of_address(struct symbolizer *symbolizer, const struct unit_scopes *found,
                                uint64_t elf_address, struct line_hint hint,
                                struct source_frame *frame)
{
    const struct line_row *row = line_table_find(&found->lines, elf_address, hint);
    if (row) {
        frame->file = full_path(symbolizer, found->unit, row->file);
        frame->line = row->line;
    }
}

/* A folded function bears the name that goes with its lines and its inlined calls. */
static const char *name_if_folded(struct symbolizer *symbolizer, Dwarf_Die *function,
                                  const char *described, uint64_t elf_address)
{
    const struct symbol *symbol = symtab_find(module_symbols(symbolizer->module), elf_address);
    const char *name = idmap_get_pointer(&symbolizer->folded_names, (uintptr_t)function->addr);
    if (!name) {
        const char *alias = code_alias_of(symbolizer->module, function, symbol);
        name = !code_is_folded(symbolizer->module, function, symbol) ? ""
               : alias                                               ? demangled(symbolizer, alias)
                                                                     : described;
        idmap_put_pointer(&symbolizer->folded_names, (uintptr_t)function->addr, name);
    }
    return name[0] ? name : NULL;
}

/* As a rule the symbol table names the physical function, as it does without DWARF. */
static void name_physical(struct symbolizer *symbolizer, Dwarf_Die *function,
                          const struct scoped_address *address, struct source_frame *frame)
{
    const struct source_frame physical = frame_from_symbols(symbolizer, address->elf_address);
    if (!function) {
        *frame = physical;
        return;
    }
    if (frame->name[0] && (physical.unnamed || die_names_better(function, physical.name)))
        return;
    const char *folded =
        physical.unnamed || address->match == MATCH_SYMBOL
            ? NULL
            : name_if_folded(symbolizer, function, frame->name, address->elf_address);
    frame->name = folded ? folded : physical.name;
    frame->system_name = physical.system_name;
    frame->unnamed = physical.unnamed;
}

static void answer(struct symbolizer *symbolizer, const struct unit_scopes *found,
                   const struct scoped_address *address, struct symbol_query *query,
                   struct symbol_batch *batch)
{
    struct scope *const scopes = found->scopes.items;
    size_t depth = 0;
    for (uint32_t scope = address->scope; scope; scope = scopes[scope - 1].caller)
        depth += !scopes[scope - 1].is_rejoined_part;
    query->first_frame = (uint32_t)batch->frames.count;
    query->frame_count = (uint32_t)MAX(depth, (size_t)1);
    VEC_EXTEND_TO(&batch->frames, batch->frames.count + query->frame_count);
    struct source_frame *frames = &batch->frames.items[query->first_frame];

    const bool with_lines = symbolizer->with_lines && found->unit;
    Dwarf_Die *callee = NULL;
    for (uint32_t scope = address->scope; scope; scope = scopes[scope - 1].caller) {
        if (scopes[scope - 1].is_rejoined_part)
            continue;
        frames[--depth] = found->frames[scope - 1];
        if (callee && !frames[depth + 1].name[0])
            frames[depth + 1].name = "[inlined]";
        if (with_lines && callee)
            set_line_of_call(symbolizer, found->unit, callee, &frames[depth]);
        callee = &scopes[scope - 1].die;
    }
    const struct line_hint hint = {address->range_start, frames[0].start_line};
    name_physical(symbolizer, callee, address, &frames[0]);
    if (!frames[0].declaration.linkage)
        frames[0].declaration = declaration_of_symbol(&symbolizer->declarations, symbolizer->module,
                                                      query->elf_address);
    if (with_lines)
        set_line_of_address(symbolizer, found, query->elf_address, hint,
                            &frames[query->frame_count - 1]);
}

static bool answer_from_go_table(struct symbolizer *symbolizer, struct symbol_query *query,
                                 struct symbol_batch *batch)
{
    const struct go_table *table = module_go_table(symbolizer->module);
    struct go_function function;
    if (!table || !go_table_find(table, query->elf_address, &function) || !function.name[0])
        return false;
    AUTO_VEC go_frame_vec frames = {0};
    if (!go_frames_at(table, &function, query->elf_address, &frames) && !symbolizer->problem)
        symbolizer->problem = error_new("sprof cannot find them in the tables of this release of "
                                        "Go; build it without -s and -w");
    query->first_frame = (uint32_t)batch->frames.count;
    query->frame_count = (uint32_t)frames.count;
    for (size_t i = frames.count; i-- > 0;) {
        const struct go_frame *frame = &frames.items[i];
        VEC_PUSH(&batch->frames, {.name = frame->name,
                                  .system_name = frame->name,
                                  .file = symbolizer->with_lines ? frame->file : "",
                                  .line = symbolizer->with_lines ? frame->line : 0});
    }
    return true;
}

/* A query is put to each unit that claims its address, until one has the function that is there. */
struct placed_query {
    uint64_t unit_key;
    struct unit_claims claims;
    struct symbol_query *query;
    enum code_match match; /* of the answer so far */
};

static void note_missing_unit(struct symbolizer *symbolizer)
{
    file_trail_break(symbolizer->module->search->trail); /* only libdw knows where it looked */
    if (!symbolizer->problem)
        symbolizer->problem =
            error_new("a .dwo file is not where it was built, or beside the binary");
}

/* Code that no unit describes as a function may still have lines, as assembly does. */
static bool is_better_answer(const struct placed_query *placed, size_t round,
                             const struct scoped_address *address)
{
    return address->match > placed->match || (round == 0 && placed->claims.sound_count);
}

static void answer_unit(struct symbolizer *symbolizer, struct placed_query *placed, size_t count,
                        size_t round, struct symbol_batch *batch)
{
    struct unit_scopes found = {.unit = &placed->claims.ranges[round]->unit};
    AUTO_FREE struct scoped_address *addresses = NEW_ARRAY(struct scoped_address, count);
    for (size_t i = 0; i < count; i++)
        addresses[i].elf_address = placed[i].query->elf_address;
    Dwarf_Die contents;
    if (debug_unit_contents(found.unit, &contents))
        inlines_find(symbolizer->module, &contents, addresses, count, &found.scopes);
    else
        note_missing_unit(symbolizer);
    if (symbolizer->with_lines)
        line_table_load(&found.lines, &symbolizer->units.file, found.unit);
    found.frames = NEW_ARRAY(struct source_frame, found.scopes.count);
    for (size_t i = 0; i < found.scopes.count; i++) {
        found.frames[i] = frame_from_die(symbolizer, &found.scopes.items[i].die);
        found.frames[i].declaration =
            declaration_of_die(&symbolizer->declarations, &symbolizer->units,
                               &symbolizer->die_names, found.unit, &found.scopes.items[i].die);
    }
    for (size_t i = 0; i < count; i++) {
        if (!is_better_answer(&placed[i], round, &addresses[i]))
            continue;
        placed[i].match = addresses[i].match;
        if (addresses[i].scope || !answer_from_go_table(symbolizer, placed[i].query, batch))
            answer(symbolizer, &found, &addresses[i], placed[i].query, batch);
    }
    free(found.frames);
    line_table_deinit(&found.lines);
    VEC_FREE(&found.scopes);
}

/* Units with the very same range have copies of one function, unless one has it by chance. */
static bool may_improve(const struct placed_query *placed, size_t round)
{
    if (placed->match >= MATCH_RESEMBLES || round + 1 == placed->claims.count)
        return false;
    struct unit_range *const *ranges = placed->claims.ranges;
    for (size_t i = round + 1; i < placed->claims.count; i++)
        if (ranges[i]->start != ranges[round]->start || ranges[i]->end != ranges[round]->end)
            return true;
    return placed->match == MATCH_EXTENT;
}

typedef VEC(struct placed_query) placed_vec;

/* Leaves in `placed` the queries that another unit may answer better. */
static void run_round(struct symbolizer *symbolizer, placed_vec *placed, size_t round,
                      struct symbol_batch *batch)
{
    VEC_FOR (each, placed)
        each->unit_key = each->query->elf_address;
    VEC_SORT_BY(placed, unit_key);
    VEC_FOR (each, placed)
        each->unit_key = (uintptr_t)each->claims.ranges[round]->unit.addr;
    VEC_SORT_BY(placed, unit_key);
    for (size_t first = 0, end = 0; first < placed->count; first = end) {
        while (end < placed->count && placed->items[end].unit_key == placed->items[first].unit_key)
            end++;
        answer_unit(symbolizer, &placed->items[first], end - first, round, batch);
    }
    size_t kept = 0;
    VEC_FOR (each, placed)
        if (may_improve(each, round))
            placed->items[kept++] = *each;
    placed->count = kept;
}

void symbolizer_run(struct symbolizer *symbolizer, struct symbol_batch *batch)
{
    symbolizer_prepare(symbolizer);
    VEC_SORT_BY(&batch->queries, elf_address);
    AUTO_VEC placed_vec placed = {0};
    VEC_FOR (query, &batch->queries) {
        const struct unit_claims claims = debug_units_find(&symbolizer->units, query->elf_address);
        query->frame_count = 0;
        if (claims.count)
            VEC_PUSH(&placed, {.claims = claims, .query = query});
    }
    for (size_t round = 0; placed.count; round++)
        run_round(symbolizer, &placed, round, batch);
    VEC_FOR (query, &batch->queries)
        if (!query->frame_count && !answer_from_go_table(symbolizer, query, batch))
            answer(symbolizer, &(struct unit_scopes){0},
                   &(struct scoped_address){.elf_address = query->elf_address}, query, batch);
}
