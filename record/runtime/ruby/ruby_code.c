#include "record/runtime/ruby/ruby_code.h"

#include "format/base/text.h"

enum {
    INSTRUCTIONS_BODY = 16,
    BODY_SIZE = 4,
    BODY_CODE = 8,
    METHOD_DEFINITION = 16,
    METHOD_OWNER = 32,
    DEFINITION_FUNCTION = 8,
    DEFINITION_NAME = 32,
};

/*
 * How many rows of the line table begin at or before a position. The index has a 7-bit count for
 * each of the first 54 positions, and then blocks of 512 bits with running counts.
 */
static uint64_t rows_up_to(struct remote *remote, uint64_t index, uint64_t position)
{
    enum {
        DIRECT = 54,
        DIRECT_BYTES = DIRECT / 9 * 8,
    };
    if (position < DIRECT)
        return remote_word(remote, index + position / 9 * 8) >> position % 9 * 7 & 0x7f;
    struct {
        uint32_t before;
        uint64_t before_words; /* 9 bits for each word but the first */
        uint64_t bits[8];
    } block;
    position -= DIRECT;
    remote_copy(remote, index + DIRECT_BYTES + position / 512 * sizeof block, &block, sizeof block);
    const uint64_t word = position % 512 / 64;
    return block.before + (word ? block.before_words >> (word - 1) * 9 & 0x1ff : 0) +
           (uint64_t)__builtin_popcountll(block.bits[word] << (63 - position % 64));
}

/* Code from a JIT leaves the frame's pc stale, or unset, until it makes a call. */
static uint32_t line_at(const struct ruby_memory *memory, uint64_t body, uint64_t pc)
{
    struct remote *remote = memory->remote;
    const uint16_t *at = memory->process->layout->at;
    const uint64_t table = body + at[RB_BODY_ROWS];
    const uint64_t next = (pc - remote_word(remote, body + BODY_CODE)) / 8;
    const uint32_t count = remote_u32(remote, table + 16);
    if (next > remote_u32(remote, body + BODY_SIZE) || !count)
        return 0;
    const uint64_t row =
        count == 1 ? 1 : rows_up_to(remote, remote_word(remote, table + 24), next ? next - 1 : 0);
    const int32_t line =
        row - 1 < count
            ? (int32_t)remote_u32(remote, remote_word(remote, table) + (row - 1) * at[RB_ROW_SIZE])
            : 0;
    return line > 0 ? (uint32_t)line : 0;
}

/* The path is a string, or a pair of the path as given and the real one. */
static bool read_path(const struct ruby_memory *memory, uint64_t path, struct buf *out)
{
    out->size = 0;
    return ruby_add_string(memory, path, out) ||
           ruby_add_string(memory, ruby_element(memory, path, 1), out) ||
           ruby_add_string(memory, ruby_element(memory, path, 0), out);
}

/* Makes "block in feed" into "block in Parser#feed". */
static void qualify(struct script_walk *walk, const struct ruby_memory *memory, uint64_t base_label,
                    uint64_t method)
{
    const uint64_t definition = remote_word(memory->remote, method + METHOD_DEFINITION);
    const bool is_written_in_ruby = (remote_u32(memory->remote, definition) & 0xf) == 0;
    walk->table.size = 0;
    if (!is_written_in_ruby || !ruby_add_string(memory, base_label, &walk->table) ||
        !text_ends_with(buf_text(&walk->name), buf_text(&walk->table)))
        return;
    walk->name.size = strlen(buf_text(&walk->name)) - strlen(buf_text(&walk->table));
    ruby_add_owner(memory, remote_word(memory->remote, method + METHOD_OWNER), &walk->name);
    buf_add_text(&walk->name, buf_text(&walk->table));
}

/* Objects move and are freed, so a memo is checked against what they hold now. */
static uint64_t method_witness(const struct ruby_memory *memory, uint64_t method)
{
    uint64_t parts[3] = {0}; /* definition, name and owner */
    if (method)
        remote_copy(memory->remote, method + METHOD_DEFINITION, parts, sizeof parts);
    return hash_mix(hash_bytes(parts, sizeof parts), memory->process->identifiers_slot);
}

const struct script_frame *ruby_describe_script(struct script_walk *walk,
                                                const struct ruby_memory *memory,
                                                struct code_place place)
{
    const uint64_t instructions = place.code, method = place.method;
    const uint16_t *at = memory->process->layout->at;
    const uint64_t body = remote_word(memory->remote, instructions + INSTRUCTIONS_BODY);
    struct {
        uint64_t path, base_label, label;
        uint32_t first_line, padding;
    } location;
    remote_copy(memory->remote, body + at[RB_BODY_BASE_LABEL] - 8, &location, sizeof location);
    walk->name.size = 0;
    if (ruby_type_of(memory, instructions) != RUBY_INSTRUCTIONS ||
        !ruby_add_string(memory, location.label, &walk->name) ||
        !read_path(memory, location.path, &walk->file))
        return NULL;
    const int32_t first_line = (int32_t)location.first_line >> at[RB_FIRST_LINE_IS_TAGGED];
    const uint64_t fingerprint = hash_mix(
        hash_mix(hash_mix(hash_bytes(walk->name.bytes, walk->name.size), location.first_line),
                 body),
        hash_mix(hash_bytes(walk->file.bytes, walk->file.size), method_witness(memory, method)));
    const struct script_frame *known = script_walk_confirm(walk, place, fingerprint);
    if (known)
        return known;
    if (method)
        qualify(walk, memory, location.base_label, method);
    struct script_frame frame = {.line = line_at(memory, body, place.position)};
    if (memory->remote->failed)
        return NULL;
    frame.function = script_walk_function(walk, &language_ruby, (uint32_t)MAX(first_line, 0));
    return script_walk_remember(walk, place, fingerprint, frame);
}

const struct script_frame *ruby_describe_c_method(struct script_walk *walk,
                                                  const struct ruby_memory *memory,
                                                  struct code_place place)
{
    struct remote *remote = memory->remote;
    const uint64_t fingerprint = method_witness(memory, place.method);
    const struct script_frame *known = script_walk_confirm(walk, place, fingerprint);
    if (known || !place.method)
        return known;
    const uint64_t definition = remote_word(remote, place.method + METHOD_DEFINITION);
    struct script_frame frame = {.anchor_kind = ANCHOR_CALLS,
                                 .anchor = remote_word(remote, definition + DEFINITION_FUNCTION)};
    walk->name.size = walk->file.size = 0;
    ruby_add_owner(memory, remote_word(remote, place.method + METHOD_OWNER), &walk->name);
    if (!ruby_add_identifier(memory, remote_word(remote, definition + DEFINITION_NAME),
                             &walk->name))
        buf_add_text(&walk->name, "[C method]");
    if (remote->failed)
        return NULL;
    frame.function = script_walk_function(walk, &language_ruby, 0);
    return script_walk_remember(walk, place, fingerprint, frame);
}
