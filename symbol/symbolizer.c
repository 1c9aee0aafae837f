#include "symbol/symbolizer.h"

#include <dwarf.h>
#include <inttypes.h>

#include "format/base/path.h"
#include "format/base/text.h"
#include "symbol/dwarf/debug_units.h"
#include "symbol/dwarf/die_names.h"
#include "symbol/dwarf/inlines.h"
#include "symbol/elf/demangle.h"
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
    struct idmap shown_names; /* by the address of the system name, which repeats a great deal */
    struct idmap full_paths;  /* by the address of the path in the line table */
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
    if (text_starts_with(frame.system_name, "_Z")) {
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

static const char *full_path(struct symbolizer *symbolizer, Dwarf_Die *unit, const char *path)
{
    if (!path)
        return "";
    const char *full = idmap_get_pointer(&symbolizer->full_paths, (uintptr_t)path);
    if (full)
        return full;
    Dwarf_Attribute attribute;
    const char *directory = dwarf_formstring(dwarf_attr(unit, DW_AT_comp_dir, &attribute));
    /* libdw has joined the directory already if the line table names it. */
    if (path[0] != '/' && directory && directory[0] &&
        (directory[0] == '/' || !text_starts_with(path, directory)))
        buf_printf(&symbolizer->text, "%s/", directory);
    buf_add_text(&symbolizer->text,
                 symbolizer->text.size && text_starts_with(path, "./") ? path + 2 : path);
    full = keep_text(symbolizer);
    idmap_put_pointer(&symbolizer->full_paths, (uintptr_t)path, full);
    return full;
}

static void set_line_of_address(struct symbolizer *symbolizer, Dwarf_Die *unit,
                                uint64_t elf_address, struct source_frame *frame)
{
    Dwarf_Line *row = dwarf_getsrc_die(unit, elf_address);
    int line;
    if (row && dwarf_lineno(row, &line) == 0) {
        frame->file = full_path(symbolizer, unit, dwarf_linesrc(row, NULL, NULL));
        frame->line = (uint32_t)line;
    }
}

static void set_line_of_call(struct symbolizer *symbolizer, Dwarf_Die *unit, Dwarf_Die *inlined,
                             struct source_frame *caller)
{
    Dwarf_Attribute attribute;
    Dwarf_Word file, line;
    Dwarf_Files *files;
    if (dwarf_formudata(dwarf_attr(inlined, DW_AT_call_file, &attribute), &file) == 0 &&
        dwarf_getsrcfiles(unit, &files, NULL) == 0)
        caller->file = full_path(symbolizer, unit, dwarf_filesrc(files, file, NULL, NULL));
    if (dwarf_formudata(dwarf_attr(inlined, DW_AT_call_line, &attribute), &line) == 0)
        caller->line = (uint32_t)line;
}

/* What one walk of a unit has found. Both arrays are by scope. */
struct unit_scopes {
    Dwarf_Die *unit;
    scope_vec scopes;
    struct source_frame *frames;
};

static void answer(struct symbolizer *symbolizer, const struct unit_scopes *found,
                   uint32_t innermost, struct symbol_query *query, struct symbol_batch *batch)
{
    size_t depth = 0;
    for (uint32_t scope = innermost; scope; scope = found->scopes.items[scope - 1].caller)
        depth++;
    query->first_frame = (uint32_t)batch->frames.count;
    query->frame_count = (uint32_t)MAX(depth, (size_t)1);
    VEC_EXTEND_TO(&batch->frames, batch->frames.count + query->frame_count);
    struct source_frame *frames = &batch->frames.items[query->first_frame];

    const bool with_lines = symbolizer->with_lines && found->unit;
    Dwarf_Die *callee = NULL;
    for (uint32_t scope = innermost; scope; scope = found->scopes.items[scope - 1].caller) {
        frames[--depth] = found->frames[scope - 1];
        if (callee && !frames[depth + 1].name[0])
            frames[depth + 1].name = "[inlined]";
        if (with_lines && callee)
            set_line_of_call(symbolizer, found->unit, callee, &frames[depth]);
        callee = &found->scopes.items[scope - 1].die;
    }

    /* As a rule the symbol table names the physical function, as it does without DWARF. */
    const struct source_frame physical = frame_from_symbols(symbolizer, query->elf_address);
    if (!innermost) {
        frames[0] = physical;
    } else if (!frames[0].name[0] ||
               (!physical.unnamed && !die_names_better(callee, physical.name))) {
        frames[0].name = physical.name;
        frames[0].system_name = physical.system_name;
        frames[0].unnamed = physical.unnamed;
    }
    if (!frames[0].declaration.linkage)
        frames[0].declaration = declaration_of_symbol(&symbolizer->declarations, symbolizer->module,
                                                      query->elf_address);
    if (with_lines)
        set_line_of_address(symbolizer, found->unit, query->elf_address,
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
    go_frames_at(table, &function, query->elf_address, &frames);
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

struct placed_query {
    uint64_t unit_key;
    Dwarf_Die *unit; /* NULL if no unit covers the address */
    struct symbol_query *query;
};

static void note_missing_unit(struct symbolizer *symbolizer)
{
    file_trail_break(symbolizer->module->search->trail); /* only libdw knows where it looked */
    if (!symbolizer->problem)
        symbolizer->problem =
            error_new("a .dwo file is not where it was built, or beside the binary");
}

static void answer_unit(struct symbolizer *symbolizer, const struct placed_query *placed,
                        size_t count, struct symbol_batch *batch)
{
    struct unit_scopes found = {.unit = placed->unit};
    AUTO_FREE struct scoped_address *addresses = NEW_ARRAY(struct scoped_address, count);
    for (size_t i = 0; i < count; i++)
        addresses[i].elf_address = placed[i].query->elf_address;
    Dwarf_Die contents;
    if (found.unit && debug_unit_contents(found.unit, &contents))
        inlines_find(&contents, addresses, count, &found.scopes);
    else if (found.unit)
        note_missing_unit(symbolizer);
    found.frames = NEW_ARRAY(struct source_frame, found.scopes.count);
    for (size_t i = 0; i < found.scopes.count; i++) {
        found.frames[i] = frame_from_die(symbolizer, &found.scopes.items[i].die);
        found.frames[i].declaration =
            declaration_of_die(&symbolizer->declarations, &symbolizer->units,
                               &symbolizer->die_names, found.unit, &found.scopes.items[i].die);
    }
    for (size_t i = 0; i < count; i++)
        if (addresses[i].scope || !answer_from_go_table(symbolizer, placed[i].query, batch))
            answer(symbolizer, &found, addresses[i].scope, placed[i].query, batch);
    free(found.frames);
    VEC_FREE(&found.scopes);
}

void symbolizer_run(struct symbolizer *symbolizer, struct symbol_batch *batch)
{
    symbolizer_prepare(symbolizer);
    VEC_SORT_BY(&batch->queries, elf_address);
    AUTO_VEC VEC(struct placed_query) placed = {0};
    VEC_FOR (query, &batch->queries) {
        Dwarf_Die *unit = debug_units_find(&symbolizer->units, query->elf_address);
        VEC_PUSH(&placed, {unit ? (uintptr_t)unit->addr : 0, unit, query});
    }
    VEC_SORT_BY(&placed, unit_key);
    for (size_t first = 0, end = 0; first < placed.count; first = end) {
        while (end < placed.count && placed.items[end].unit_key == placed.items[first].unit_key)
            end++;
        answer_unit(symbolizer, &placed.items[first], end - first, batch);
    }
}
