#include "symbol/disasm.h"

#include "config.h"

#ifdef HAVE_CAPSTONE

#include <capstone.h>

#include "format/base/library.h"
#include "format/base/text.h"

#define STRINGIFY(text) #text
#define LIBRARY_NAME(major) "libcapstone.so." STRINGIFY(major)

/* Loading its tables takes longer than many a whole report, so that waits until they are needed. */
struct library {
    __typeof__(cs_open) *open;
    __typeof__(cs_close) *close;
    __typeof__(cs_option) *option;
    __typeof__(cs_malloc) *malloc;
    __typeof__(cs_free) *free;
    __typeof__(cs_disasm_iter) *disasm_iter;
};

static bool load_library(struct library *library)
{
    void *handle = dlopen(LIBRARY_NAME(CS_API_MAJOR), RTLD_NOW);
#define BIND(name) LIBRARY_BIND(handle, library->name, "cs_" #name)
    return handle && BIND(open) && BIND(close) && BIND(option) && BIND(malloc) && BIND(free) &&
           BIND(disasm_iter);
}

static struct disassembled describe(const struct arch *arch, const cs_insn *instruction,
                                    struct arena *arena)
{
    AUTO_FREE char *text = xasprintf(instruction->op_str[0] ? "%-7s %s" : "%s",
                                     instruction->mnemonic, instruction->op_str);
    const char *last_word = strrchr(instruction->mnemonic, ' '); /* after prefixes such as bnd */
    const char *mnemonic = last_word ? last_word + 1 : instruction->mnemonic;
    const bool is_call = text_starts_with(mnemonic, arch->assembly.call_prefix);
    const bool is_jump = text_starts_with(mnemonic, arch->assembly.jump_prefix);
    char *end;
    const uint64_t operand = strtoull(instruction->op_str, &end, 0);
    return (struct disassembled){instruction->address, arena_copy(arena, text, strlen(text) + 1),
                                 (is_call || is_jump) && !*end ? operand : 0, is_call};
}

struct error *disassemble(const struct arch *arch, struct cursor code, uint64_t address,
                          struct arena *arena, disassembled_vec *out)
{
    struct library library;
    csh engine;
    if (!load_library(&library) ||
        library.open((cs_arch)arch->assembly.capstone_arch, (cs_mode)arch->assembly.capstone_mode,
                     &engine) != CS_ERR_OK)
        return error_new(
            "showing assembly needs " LIBRARY_NAME(CS_API_MAJOR) ", which is not installed");
    library.option(engine, CS_OPT_SYNTAX, (size_t)arch->assembly.capstone_syntax);
    cs_insn *instruction = library.malloc(engine);
    while (instruction && code.left) {
        if (library.disasm_iter(engine, &code.at, &code.left, &address, instruction)) {
            VEC_PUSH(out, describe(arch, instruction, arena));
        } else {
            VEC_PUSH(out, {.address = address, .text = "(not known)"});
            address += arch->instruction_alignment;
            cursor_take(&code, arch->instruction_alignment);
        }
    }
    if (instruction)
        library.free(instruction, 1);
    library.close(&engine);
    return NULL;
}

#else

struct error *disassemble(const struct arch *arch, struct cursor code, uint64_t address,
                          struct arena *arena, disassembled_vec *out)
{
    (void)arch, (void)code, (void)address, (void)arena, (void)out;
    return error_new("showing assembly needs Capstone, which this sprof was built without");
}

#endif
