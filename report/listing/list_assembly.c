#include <sys/utsname.h>

#include "format/base/path.h"
#include "format/base/text.h"
#include "report/listing/jump_arrows.h"
#include "report/listing/source_file.h"
#include "report/query/line_costs.h"
#include "symbol/disasm.h"
#include "symbol/symbolizer.h"

#define MAX_FUNCTION_BYTES (4 * MIB)

struct assembly {
    struct listing *listing;
    const struct listing_options *options;
    struct module_set modules;
    struct module *module;
    struct symbolizer *symbolizer;
    line_cost_vec costs; /* by ELF address */
    disassembled_vec instructions;
    struct symbol_batch names; /* of each instruction, and of what they call */
    struct idmap sources;      /* by the address of the path, which the symbolizer interns */
    struct idmap row_of_address;
    const char *inlined; /* the function to show, if it is only a part of its host */
};

static void assembly_deinit(struct assembly *assembly)
{
    IDMAP_FOR (entry, &assembly->sources) {
        source_file_close(entry->pointer);
        free(entry->pointer);
    }
    idmap_deinit(&assembly->sources);
    idmap_deinit(&assembly->row_of_address);
    symbol_batch_deinit(&assembly->names);
    VEC_FREE(&assembly->instructions);
    VEC_FREE(&assembly->costs);
    symbolizer_destroy(assembly->symbolizer);
    module_set_deinit(&assembly->modules);
}

/* The function's dearest address, which lies in another function if it was inlined there. */
static const struct profile_location *dearest_location(const struct calltree *tree,
                                                       uint32_t frame_name)
{
    const struct profile *profile = tree->profile;
    const struct profile_location *dearest = NULL;
    int64_t most = 0;
    for (size_t i = 1; i < profile->stacks.count; i++) {
        const struct profile_location *location =
            &profile->locations.items[profile->stacks.items[i].location];
        const int64_t cost = tree->stack_self[i]
                                 ? tree->stack_self[i]
                                 : tree->nodes.items[tree->node_of_stack[i]].total != 0;
        for (uint32_t j = 0; j < location->frame_count && cost > most; j++) {
            if (tree->frame_name_of_frame[location->first_frame + j] == frame_name) {
                dearest = location;
                most = cost;
            }
        }
    }
    return dearest;
}

/* A profile does not hold the vDSO's code, but the same kernel has the same. */
static struct error *open_vdso(struct assembly *assembly, const struct profile *profile)
{
    struct utsname system;
    if (uname(&system) ||
        strcmp(system.release, profile_text(profile, profile->origin.kernel_release)) != 0 ||
        arch_by_name(profile_text(profile, profile->origin.cpu)) != arch_native())
        return error_new("the code of " VDSO_PATH
                         " can be shown only under the kernel that it was recorded on");
    const struct cursor image = own_vdso();
    module_set_provide_vdso(&assembly->modules, image.at, image.left);
    return NULL;
}

static struct error *open_module(struct assembly *assembly, const struct profile *profile,
                                 const struct profile_module *module)
{
    const char *path = profile_text(profile, module->path);
    if (strcmp(path, VDSO_PATH) == 0)
        TRY(open_vdso(assembly, profile));
    else if (path[0] != '/')
        return error_new("the code of %s is in no file, so it cannot be shown",
                         *path ? path : "this frame");
    const struct map_event map = {
        .path = path,
        .identity = {.build_id = build_id_from_hex(profile_text(profile, module->build_id)),
                     .size = module->file_size,
                     .mtime = module->file_mtime,
                     .digests = module->digests,
                     .archive_offset = module->archive_offset}};
    assembly->modules.search = *assembly->options->search;
    assembly->modules.search.arch = arch_by_name(profile_text(profile, profile->origin.cpu));
    assembly->module = module_set_find(&assembly->modules, 0, &map);
    if (!module_binary(assembly->module))
        return error_new("showing assembly needs the binary: %s", module_problem(assembly->module));
    assembly->symbolizer = symbolizer_create(assembly->module, true);
    return NULL;
}

static void find_costs(struct assembly *assembly, const struct calltree *tree, uint32_t frame_name,
                       uint32_t module)
{
    AUTO_VEC line_cost_vec line_costs = {0};
    find_line_costs(tree, frame_name, LINE_OF_ASSEMBLY, &line_costs);
    VEC_FOR (line_cost, &line_costs) {
        const struct profile_location *location = &tree->profile->locations.items[line_cost->key];
        if (location->module == module &&
            elf_file_address_of(module_binary(assembly->module), location->file_offset,
                                &line_cost->key))
            VEC_PUSH(&assembly->costs, *line_cost);
    }
    VEC_SORT_BY(&assembly->costs, key);
}

/* A name may stand for several stretches of code: overloads, copies, a cold part. */
static struct error *disassemble_all(struct assembly *assembly)
{
    const struct elf_file *binary = module_binary(assembly->module);
    const struct arch *arch = arch_by_elf_machine(binary->header.e_machine);
    if (!arch)
        return error_new("%s is for a CPU that this sprof does not know", binary->path);
    struct arch dialect = *arch;
    if (assembly->options->wants_intel && arch->assembly.intel_syntax)
        dialect.assembly.capstone_syntax = arch->assembly.intel_syntax;
    uint64_t done = 0;
    VEC_FOR (cost, &assembly->costs) {
        const struct symbol *function = symtab_find(module_symbols(assembly->module), cost->key);
        function =
            function ? function : symtab_find(module_unwind_ranges(assembly->module), cost->key);
        struct go_function go = {.start = cost->key, .end = cost->key + 16};
        if (!function && module_go_table(assembly->module))
            go_table_find(module_go_table(assembly->module), cost->key, &go);
        const uint64_t start = MAX(function ? function->start : go.start, done),
                       end = function ? function->end : go.end;
        if (cost->key < done || end <= start)
            continue;
        struct cursor code = elf_file_bytes_at(binary, start);
        TRY(disassemble(&dialect,
                        cursor_part(&code, MIN(MIN(end - start, code.left), MAX_FUNCTION_BYTES)),
                        start, &assembly->listing->texts, &assembly->instructions));
        done = end;
    }
    return assembly->instructions.count
               ? NULL
               : error_new("the function's code was not found in %s", assembly->module->path);
}

static const struct symbol_query *names_at(const struct assembly *assembly, uint64_t address)
{
    return &assembly->names.queries
                .items[VEC_COUNT_UP_TO(&assembly->names.queries, elf_address, address) - 1];
}

static void add_source_line(struct assembly *assembly, const struct source_frame *frame)
{
    struct source_file *file = idmap_get_pointer(&assembly->sources, (uintptr_t)frame->file);
    if (!file) {
        file = NEW(struct source_file);
        source_file_open(file, frame->file, &assembly->options->source_dirs);
        idmap_put_pointer(&assembly->sources, (uintptr_t)frame->file, file);
    }
    AUTO_BUF struct buf line = {0};
    source_file_add_line(file, frame->line, &line);
    const char *text = buf_text(&line);
    listing_say(assembly->listing, ROW_COMMENT, "%s:%u  %s", path_base(frame->file), frame->line,
                text + strspn(text, " "));
}

static void add_instruction(struct assembly *assembly, const struct disassembled *instruction,
                            uint64_t end, const char *function)
{
    const char *target =
        instruction->target
            ? assembly->names.frames.items[names_at(assembly, instruction->target)->first_frame]
                  .name
            : function;
    if (instruction->target && (instruction->is_call || strcmp(target, function) != 0))
        listing_say(assembly->listing, ROW_CODE, "%s <%s>", instruction->text, target);
    else
        listing_say(assembly->listing, ROW_CODE, "%s", instruction->text);
    struct listing_row *row = &VEC_LAST(&assembly->listing->rows);
    row->position = instruction->address;
    const line_cost_vec *costs = &assembly->costs;
    for (size_t i = VEC_COUNT_UP_TO(costs, key, instruction->address - 1);
         i < costs->count && costs->items[i].key < end; i++) {
        row->self = value_add(row->self, costs->items[i].self);
        row->total = value_add(row->total, costs->items[i].total);
    }
    idmap_put(&assembly->row_of_address, instruction->address, assembly->listing->rows.count);
}

static bool is_shown(const struct assembly *assembly, const struct symbol_query *query,
                     uint64_t end)
{
    const line_cost_vec *costs = &assembly->costs;
    bool is_inside = !assembly->inlined || VEC_COUNT_UP_TO(costs, key, end - 1) >
                                               VEC_COUNT_UP_TO(costs, key, query->elf_address - 1);
    for (size_t i = 1; i < query->frame_count && !is_inside; i++)
        is_inside = strcmp(assembly->names.frames.items[query->first_frame + i].name,
                           assembly->inlined) == 0;
    return is_inside;
}

static void add_rows(struct assembly *assembly)
{
    VEC_FOR (instruction, &assembly->instructions) {
        VEC_PUSH(&assembly->names.queries, {.elf_address = instruction->address});
        if (instruction->target)
            VEC_PUSH(&assembly->names.queries, {.elf_address = instruction->target});
    }
    symbolizer_run(assembly->symbolizer, &assembly->names);
    const struct source_frame *shown = &(struct source_frame){0};
    VEC_FOR (instruction, &assembly->instructions) {
        const struct symbol_query *query = names_at(assembly, instruction->address);
        const struct source_frame *outer = &assembly->names.frames.items[query->first_frame],
                                  *inner = outer + query->frame_count - 1;
        const uint64_t end =
            instruction == &VEC_LAST(&assembly->instructions) ? UINT64_MAX : instruction[1].address;
        if (!is_shown(assembly, query, end))
            continue;
        if (assembly->row_of_address.count &&
            !idmap_get(&assembly->row_of_address, instruction[-1].address))
            listing_say(assembly->listing, ROW_COMMENT, "...");
        if (inner->line && (inner->line != shown->line || inner->file != shown->file))
            add_source_line(assembly, shown = inner);
        add_instruction(assembly, instruction, end, outer->name);
    }
    AUTO_VEC jump_vec jumps = {0};
    VEC_FOR (instruction, &assembly->instructions) {
        const size_t to =
            instruction->is_call ? 0 : idmap_get(&assembly->row_of_address, instruction->target);
        if (to && idmap_get(&assembly->row_of_address, instruction->address))
            VEC_PUSH(&jumps,
                     {.from = idmap_get(&assembly->row_of_address, instruction->address) - 1,
                      .to = to - 1});
    }
    draw_jump_arrows(assembly->listing, &jumps);
}

struct error *list_assembly(struct listing *listing, const struct calltree *tree,
                            uint32_t frame_name, const struct listing_options *options)
{
    const struct profile *profile = tree->profile;
    const struct profile_location *location = dearest_location(tree, frame_name);
    const uint32_t physical = location ? tree->frame_name_of_frame[location->first_frame] : 0;
    if (!physical)
        return error_new(
            "the function has no samples here, or the one that it is inlined into is hidden");
    if (profile->functions.items[profile_frames(profile, location)->function].kind ==
        FUNCTION_SCRIPT)
        return error_new("a script's function has no assembly; --frames all shows the native ones");
    if (strcmp(profile_text(profile, profile->origin.cpu), MIXED_CPUS) == 0)
        return error_new(
            "the files are from different kinds of CPU; for assembly, name those of one");
    CLEANUP(assembly_deinit) struct assembly assembly = {.listing = listing, .options = options};
    TRY(open_module(&assembly, profile, &profile->modules.items[location->module]));
    find_costs(&assembly, tree, frame_name, location->module);
    TRY(disassemble_all(&assembly));
    listing_say(listing, ROW_HEADING, "%s in %s", tree->frame_names.items[physical].text,
                assembly.module->path);
    if (physical != frame_name) {
        const uint32_t function = tree->frame_names.items[frame_name].frame.function;
        assembly.inlined = profile_text(profile, profile->functions.items[function].name);
        listing_say(listing, ROW_WARNING,
                    "%s is inlined here; only its own instructions are shown.",
                    tree->frame_names.items[frame_name].text);
    }
    add_rows(&assembly);
    return NULL;
}
