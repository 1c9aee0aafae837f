#include "format/profile/frame_name.h"
#include "report/listing/listing.h"
#include "report/listing/source_file.h"
#include "report/query/line_costs.h"

/* Lines shown around those with a cost. Stretches closer than twice this run together. */
#define CONTEXT_LINES 4
#define LONGEST_UNBROKEN_GAP 40

static uint32_t line_of(const struct line_cost *line_cost)
{
    return (uint32_t)line_cost->key;
}

static void add_line(struct listing *listing, const struct source_file *file, uint32_t line,
                     const struct line_cost *cost)
{
    AUTO_BUF struct buf text = {0};
    source_file_add_line(file, line, &text);
    VEC_PUSH(&listing->rows, {.position = line,
                              .self = cost ? cost->self : 0,
                              .total = cost ? cost->total : 0,
                              .text = arena_copy(&listing->texts, buf_text(&text), text.size + 1)});
}

/* Adds the lines from `first` to just before `end`, as far as the file has them. */
static void add_plain_lines(struct listing *listing, const struct source_file *file, uint64_t first,
                            uint64_t end)
{
    for (uint64_t line = first; line < end && line <= file->line_starts.count; line++)
        add_line(listing, file, (uint32_t)line, NULL);
}

static void add_line_costs(struct listing *listing, const struct source_file *file,
                           const struct line_cost *line_costs, size_t count, uint32_t start_line)
{
    uint64_t next = start_line && start_line <= line_of(line_costs)
                        ? start_line
                        : 0; /* the first line not yet shown */
    for (const struct line_cost *line_cost = line_costs; line_cost < line_costs + count;
         line_cost++) {
        const uint64_t line = line_of(line_cost);
        if (!next || line - next > LONGEST_UNBROKEN_GAP) {
            if (next && file->path) {
                add_plain_lines(listing, file, next, next + CONTEXT_LINES);
                listing_say(listing, ROW_COMMENT, "...");
            }
            next = line > CONTEXT_LINES ? line - CONTEXT_LINES : 1;
        }
        add_plain_lines(listing, file, next, line);
        add_line(listing, file, (uint32_t)line, line_cost);
        next = line + 1;
    }
    add_plain_lines(listing, file, next, next + CONTEXT_LINES);
}

static void add_file(struct listing *listing, const struct calltree *tree, uint32_t frame_name,
                     const struct line_cost *line_costs, size_t count,
                     const struct listing_options *options)
{
    const struct profile *profile = tree->profile;
    const struct profile_function *function =
        &profile->functions.items[tree->frame_names.items[frame_name].frame.function];
    const uint32_t file_name = (uint32_t)(line_costs->key >> 32);
    CLEANUP(source_file_close) struct source_file file;
    source_file_open(&file, profile_text(profile, file_name), &options->source_dirs);
    listing_say(listing, ROW_HEADING, "%s",
                file.path ? file.path : profile_text(profile, file_name));
    const bool is_script = function->kind == FUNCTION_SCRIPT;
    const uint64_t built =
        is_script ? profile->origin.unix_time + profile->quality.figures[QUALITY_WALL_TIME]
                  : profile->modules.items[function->module].file_mtime;
    if (!file.path)
        listing_say(listing, ROW_WARNING,
                    "The file was not found: name its tree with --source-dir.");
    else if (line_of(&line_costs[count - 1]) > file.line_starts.count ||
             (built && file.mtime > built))
        listing_say(listing, ROW_WARNING,
                    "The file has changed since the %s, so its lines may not match.",
                    is_script ? "recording" : "build");
    add_line_costs(listing, &file, line_costs, count,
                   function->file == file_name ? function->start_line : 0);
}

struct error *list_source(struct listing *listing, const struct calltree *tree, uint32_t frame_name,
                          const struct listing_options *options)
{
    AUTO_VEC line_cost_vec line_costs = {0};
    find_line_costs(tree, frame_name, LINE_OF_SOURCE, &line_costs);
    struct line_cost lineless = {0};
    for (size_t first = 0, end; first < line_costs.count; first = end) {
        const struct line_cost *line_cost = &line_costs.items[first];
        end = first + 1;
        if (!line_of(line_cost) || !(line_cost->key >> 32)) {
            lineless.self = value_add(lineless.self, line_cost->self);
            lineless.total = value_add(lineless.total, line_cost->total);
            continue;
        }
        while (end < line_costs.count && line_costs.items[end].key >> 32 == line_cost->key >> 32)
            end++;
        add_file(listing, tree, frame_name, line_cost, end - first, options);
    }
    const struct frame_name *function = &tree->frame_names.items[frame_name];
    if (!listing->rows.count &&
        tree->profile->functions.items[function->frame.function].kind == FUNCTION_SCRIPT)
        return error_new("%.200s has no lines: it is written in C or ran as machine code; "
                         "--frames all shows the native functions",
                         function->text);
    if (!listing->rows.count && module_name(tree->profile, function->module)[0] == '[')
        return error_new("%.200s is in %s, which has no line information", function->text,
                         module_name(tree->profile, function->module));
    if (!listing->rows.count)
        return error_new(
            "%.200s has no line information: build %s with -g, or install its debug symbols",
            function->text, function->module ? module_name(tree->profile, function->module) : "it");
    if (lineless.total)
        VEC_PUSH(&listing->rows, {.kind = ROW_COMMENT,
                                  .self = lineless.self,
                                  .total = lineless.total,
                                  .text = "(code without a line)"});
    return NULL;
}
