/*
 * disassemble BINARY: for each pair of ELF addresses on standard input, prints the instructions
 * from the one up to the other as "ADDRESS<tab>TEXT".
 */
#include <inttypes.h>
#include <stdio.h>

#include "symbol/disasm.h"
#include "symbol/elf/elf_file.h"

static struct error *print_range(const struct elf_file *file, uint64_t start, uint64_t end)
{
    CLEANUP(arena_deinit) struct arena texts = {0};
    AUTO_VEC disassembled_vec instructions = {0};
    struct cursor code = elf_file_bytes_at(file, start);
    const struct arch *arch = arch_by_elf_machine(file->header.e_machine);
    if (!arch)
        return error_new("%s is for an unknown CPU", file->path);
    TRY(disassemble(arch, cursor_part(&code, end - start), start, &texts, &instructions));
    VEC_FOR (instruction, &instructions)
        printf("%" PRIx64 "\t%s\n", instruction->address, instruction->text);
    return NULL;
}

int main(int argc, char **argv)
{
    struct elf_file *file;
    if (argc != 2 || elf_file_open(argv[1], &file))
        return 2;
    struct error *error = NULL;
    for (uint64_t start, end; !error && scanf("%" SCNx64 "%" SCNx64, &start, &end) == 2;)
        error = print_range(file, start, end);
    elf_file_destroy(file);
    const int status = error ? 1 : 0;
    if (error)
        fprintf(stderr, "%s\n", error->message);
    error_destroy(error);
    return status;
}
