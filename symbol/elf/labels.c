/*
 * Labels cut the code into pieces. A piece begins a function if its label is declared as one, can
 * be used by other files, has an unwind entry of its own, is called, or is a tail that several
 * functions share. Any other piece belongs to the function that runs or jumps into it, short of the
 * next declared one. A piece that nothing is seen to reach is the target of a jump table or of a
 * function pointer: it belongs to the function before it if its name or an unwind entry says so,
 * and else begins its own.
 */
#include "symbol/elf/labels.h"

#include "format/arch/arch.h"
#include "format/base/text.h"

struct piece {
    uint64_t start;
    struct symbol label;
    bool is_declared;
    uint64_t last_declared; /* the start of this piece, or of the nearest before it that is */
    size_t first_exit, exit_end;
    struct piece *owner; /* the piece that begins its function; NULL while that is not known */
};

struct pieces {
    VEC(struct piece) all;
    u64_vec exits; /* where each piece goes on, other than by a call */
    const struct symtab *unwind_ranges;
};

static struct piece *piece_at(const struct pieces *pieces, uint64_t address)
{
    const size_t number = VEC_COUNT_UP_TO(&pieces->all, start, address);
    struct piece *piece = number ? &pieces->all.items[number - 1] : NULL;
    return piece && address < piece->label.end ? piece : NULL;
}

static struct cursor code_of(const struct elf_file *binary, const struct symbol *label)
{
    struct cursor code = elf_file_bytes_at(binary, label->start);
    code.left = MIN(code.left, label->end - label->start);
    return code;
}

static bool is_named_after(const char *name, const char *function)
{
    return text_starts_with(name, function) && name[strlen(function)] == '.';
}

/* A piece runs up to the next sign of other code. */
static void cut_pieces(struct pieces *pieces, const struct symtab *functions,
                       const struct symtab *labels)
{
    struct symbol function = {0};
    VEC_FOR (each, &labels->symbols) {
        struct symbol label = *each;
        if (symtab_find(functions, label.start))
            continue;
        label.end = MIN(label.end, symtab_next_start(labels, label.start));
        label.end = MIN(label.end, symtab_next_start(functions, label.start));
        label.end = MIN(label.end, symtab_next_start(pieces->unwind_ranges, label.start));
        /* x86inc.asm gives a function's type to the places that other files jump to. */
        if (function.name && is_named_after(label.name, function.name))
            label.rank = RANK_PLACE;
        const struct symbol *range = symtab_find(pieces->unwind_ranges, label.start);
        const bool is_declared = label.rank >= RANK_LOCAL || !pieces->all.count ||
                                 VEC_LAST(&pieces->all).label.end != label.start ||
                                 (range && range->start == label.start);
        if (is_declared)
            function = label;
        VEC_PUSH(&pieces->all, {.start = label.start,
                                .label = label,
                                .is_declared = is_declared,
                                .last_declared = function.start});
    }
}

static void add_jump(struct pieces *pieces, const struct piece *from, uint64_t target)
{
    struct piece *to = piece_at(pieces, target);
    if (to && to->start == target && to->last_declared != from->last_declared &&
        to->label.rank == RANK_LABEL && !symtab_find(pieces->unwind_ranges, target))
        to->owner = to;
    VEC_PUSH(&pieces->exits, target);
}

/* Lists the piece's exits, and makes functions of the pieces that it calls or shares. */
static void read_piece(struct pieces *pieces, struct piece *piece, const struct arch *arch,
                       struct cursor code)
{
    piece->first_exit = pieces->exits.count;
    uint64_t next = piece->start, furthest = 0;
    bool runs_on = true; /* as the padding after a return does not */
    for (struct instruction instruction; arch->decode(code, &instruction);) {
        /* No code has an instruction of zeros, but a table among the code does. */
        struct cursor bytes = cursor_part(&code, instruction.length);
        if (runs_on && !cursor_fixed(&bytes, MIN(bytes.left, sizeof(uint64_t)))) {
            pieces->exits.count = piece->first_exit;
            break;
        }
        next += instruction.length;
        const uint64_t target = next + (uint64_t)instruction.amount;
        if (instruction.effect == EFFECT_CALL && target != next) {
            struct piece *callee = piece_at(pieces, target);
            if (callee && callee->start == target)
                callee->owner = callee;
        } else if (instruction.effect == EFFECT_BRANCH || instruction.effect == EFFECT_JUMP) {
            if (target >= piece->start && target < piece->label.end)
                furthest = MAX(furthest, target);
            else
                add_jump(pieces, piece, target);
        }
        if (instruction.effect >= EFFECT_BRANCH)
            runs_on = instruction.effect == EFFECT_BRANCH || furthest >= next;
    }
    if (runs_on && next == piece->label.end)
        VEC_PUSH(&pieces->exits, next);
    piece->exit_end = pieces->exits.count;
}

/* Gives the piece's owner all that it leads to, from there up to `end`. */
static void spread_owner(const struct pieces *pieces, struct piece *from, const struct piece *end)
{
    AUTO_VEC VEC(struct piece *) pending = {0};
    VEC_PUSH(&pending, from);
    while (pending.count) {
        const struct piece *piece = pending.items[--pending.count];
        for (size_t i = piece->first_exit; i < piece->exit_end; i++) {
            struct piece *reached = piece_at(pieces, pieces->exits.items[i]);
            if (reached && reached > from->owner && reached < end && !reached->owner) {
                reached->owner = from->owner;
                VEC_PUSH(&pending, reached);
            }
        }
    }
}

/* For the pieces from one that is declared up to the next. */
static void find_owners(const struct pieces *pieces, struct piece *first, const struct piece *end)
{
    first->owner = first;
    for (struct piece *piece = first; piece < end; piece++)
        if (piece->owner == piece && piece + 1 < end)
            spread_owner(pieces, piece, end);
    struct piece *function = first;
    for (struct piece *piece = first; piece < end; piece++) {
        if (!piece->owner) {
            const bool is_inside =
                piece->label.rank == RANK_PLACE || symtab_find(pieces->unwind_ranges, piece->start);
            piece->owner = is_inside ? function : piece;
            spread_owner(pieces, piece, end);
        }
        if (piece->owner == piece && piece->label.rank != RANK_PLACE)
            function = piece;
    }
}

void labels_add_functions(struct symtab *functions, struct symtab *labels,
                          const struct symtab *unwind_ranges, const struct elf_file *binary,
                          bool is_stripped)
{
    const struct arch *arch = arch_by_elf_machine(binary->header.e_machine);
    struct pieces pieces = {.unwind_ranges = unwind_ranges};
    symtab_finish(labels);
    cut_pieces(&pieces, functions, labels);
    bool is_in_doubt = false;
    VEC_FOR (piece, &pieces.all)
        is_in_doubt |= !piece->is_declared;
    VEC_FOR (piece, &pieces.all) {
        const struct cursor code = code_of(binary, &piece->label);
        if (arch && is_stripped && !symtab_find(unwind_ranges, piece->start))
            piece->label.end = piece->start + arch_function_size(arch, code);
        if (arch && is_in_doubt)
            read_piece(&pieces, piece, arch, code_of(binary, &piece->label));
    }
    for (size_t first = 0, end = 1; first < pieces.all.count; first = end++) {
        while (end < pieces.all.count && !pieces.all.items[end].is_declared)
            end++;
        find_owners(&pieces, pieces.all.items + first, pieces.all.items + end);
    }
    VEC_FOR (piece, &pieces.all)
        piece->owner->label.end = piece->label.end;
    VEC_FOR (piece, &pieces.all)
        if (piece->owner == piece)
            VEC_PUSH(&functions->symbols, piece->label);
    VEC_FREE(&pieces.all);
    VEC_FREE(&pieces.exits);
}
