#include "symbol/disasm.h"

#include "config.h"

#ifdef HAVE_CAPSTONE

#include <capstone.h>

#include "format/base/buf.h"
#include "format/base/idmap.h"
#include "format/base/library.h"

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
    struct instruction decoded;
    arch->decode(cursor_over(instruction->bytes, instruction->size), &decoded);
    const bool is_direct = decoded.effect == EFFECT_CALL || decoded.effect == EFFECT_BRANCH ||
                           decoded.effect == EFFECT_JUMP;
    const uint64_t target = instruction->address + decoded.length + (uint64_t)decoded.amount;
    return (struct disassembled){instruction->address, arena_copy(arena, text, strlen(text) + 1),
                                 is_direct ? target : 0, decoded.effect == EFFECT_CALL};
}

static struct disassembled as_bytes(struct cursor code, uint64_t address, struct arena *arena)
{
    AUTO_BUF struct buf text = {0};
    for (const char *before = ".byte   "; code.left; before = ", ")
        buf_printf(&text, "%s0x%02x", before, cursor_u8(&code));
    return (struct disassembled){.address = address,
                                 .text = arena_copy(arena, buf_text(&text), text.size + 1)};
}

/* Follows the code as far as is needed to tell where each instruction ends. */
struct boundaries {
    const struct arch *arch;
    struct idmap targets; /* of the jumps so far */
    bool is_reached;      /* what follows a jump or a return may be data, up to such a target */
};

/* The length of what begins the code. False if that is no instruction. */
static bool measure(struct boundaries *boundaries, struct cursor code, uint64_t address,
                    size_t *length)
{
    struct instruction instruction;
    if (!boundaries->arch->decode(code, &instruction)) {
        *length = MIN(code.left, (size_t)boundaries->arch->instruction_alignment);
        return false;
    }
    boundaries->is_reached |= idmap_get(&boundaries->targets, address) != 0;
    for (*length = 1; *length < instruction.length; ++*length)
        if (!boundaries->is_reached && idmap_get(&boundaries->targets, address + *length))
            return false;
    if (instruction.effect == EFFECT_BRANCH || instruction.effect == EFFECT_JUMP)
        idmap_put(&boundaries->targets, address + *length + (uint64_t)instruction.amount, true);
    if (instruction.effect >= EFFECT_BRANCH)
        boundaries->is_reached = instruction.effect == EFFECT_BRANCH;
    return true;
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
    struct boundaries boundaries = {.arch = arch, .is_reached = true};
    for (size_t length; instruction && code.left; address += length) {
        const bool is_instruction = measure(&boundaries, code, address, &length);
        const struct cursor bytes = cursor_part(&code, length);
        const char *own_text = arch->assembly.text_of ? arch->assembly.text_of(bytes) : NULL;
        if (own_text) {
            VEC_PUSH(out, {.address = address, .text = own_text});
            continue;
        }
        /* Capstone does not know every instruction, and takes some for shorter ones. */
        struct cursor rest = bytes;
        const bool is_known =
            is_instruction &&
            library.disasm_iter(engine, &rest.at, &rest.left, &(uint64_t){address}, instruction) &&
            !rest.left &&
            !(arch->assembly.is_misread &&
              arch->assembly.is_misread(instruction->mnemonic, instruction->op_str));
        VEC_PUSH(out,
                 is_known ? describe(arch, instruction, arena) : as_bytes(bytes, address, arena));
    }
    idmap_deinit(&boundaries.targets);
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
