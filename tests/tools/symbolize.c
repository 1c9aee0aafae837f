/*
 * symbolize BINARY: for each ELF address on standard input, prints what sprof makes of it,
 * innermost frame first, as "ADDRESS<tab>SYSTEM NAME<tab>FILE<tab>LINE".
 */
#include <inttypes.h>
#include <stdio.h>

#include "symbol/symbolizer.h"

int main(int argc, char **argv)
{
    struct elf_file *file;
    if (argc != 2 || elf_file_open(argv[1], &file))
        return 2;
    CLEANUP(module_set_deinit) struct module_set modules = {0};
    struct module *module = module_set_find(
        &modules, 0, &(struct map_event){.path = argv[1], .identity = file->identity});
    elf_file_destroy(file);

    CLEANUP(symbol_batch_deinit) struct symbol_batch batch = {0};
    for (uint64_t address; scanf("%" SCNx64, &address) == 1;)
        VEC_PUSH(&batch.queries, {.elf_address = address});
    struct symbolizer *symbolizer = symbolizer_create(module, true);
    symbolizer_run(symbolizer, &batch);
    VEC_FOR (query, &batch.queries) {
        for (size_t i = query->frame_count; i-- > 0;) {
            const struct source_frame *frame = &batch.frames.items[query->first_frame + i];
            printf("%" PRIx64 "\t%s\t%s\t%u\n", query->elf_address, frame->system_name, frame->file,
                   frame->line);
        }
    }
    symbolizer_destroy(symbolizer);
    return 0;
}
