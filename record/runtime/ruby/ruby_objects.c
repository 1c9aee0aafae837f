#include "record/runtime/ruby/ruby_objects.h"

#include "format/base/clock.h"

/* For a string it says that its bytes are elsewhere; for an array, that they are not. */
#define EMBEDDING_FLAG (1U << 13)
#define IDENTIFIERS_PER_PAGE 512
#define MAX_DATA_SEARCHED (256 * KIB)
#define SEARCH_COST_FACTOR 20
#define MAX_VARIABLES 256

enum {
    OBJECT_LENGTH = 16,
    STRING_BYTES = 24,
    ARRAY_EMBEDDED = 16,
    ARRAY_ELEMENTS = 32,
};

enum ruby_type ruby_type_of(const struct ruby_memory *memory, uint64_t object)
{
    const uint32_t internal = RUBY_INSTRUCTIONS & 0x1f;
    if (object % 8 || !may_be_pointer(object))
        return RUBY_NONE;
    const uint32_t flags = remote_u32(memory->remote, object);
    return (enum ruby_type)(flags & ((flags & 0x1f) == internal ? 0xf01f : 0x1f));
}

uint64_t ruby_element(const struct ruby_memory *memory, uint64_t array, uint64_t index)
{
    struct remote *remote = memory->remote;
    if (ruby_type_of(memory, array) != RUBY_ARRAY)
        return 0;
    const uint32_t flags = remote_u32(remote, array);
    const uint32_t length_mask = memory->process->layout->at[RB_STRING_HAS_LENGTH] ? 0x7f : 3;
    if (flags & EMBEDDING_FLAG)
        return index < (flags >> 15 & length_mask)
                   ? remote_word(remote, array + ARRAY_EMBEDDED + 8 * index)
                   : 0;
    return index < remote_word(remote, array + OBJECT_LENGTH)
               ? remote_word(remote, remote_word(remote, array + ARRAY_ELEMENTS) + 8 * index)
               : 0;
}

bool ruby_add_string(const struct ruby_memory *memory, uint64_t object, struct buf *out)
{
    struct remote *remote = memory->remote;
    const uint16_t *at = memory->process->layout->at;
    if (ruby_type_of(memory, object) != RUBY_STRING)
        return false;
    const uint32_t flags = remote_u32(remote, object);
    const bool is_embedded = !(flags & EMBEDDING_FLAG);
    const uint64_t length = is_embedded && !at[RB_STRING_HAS_LENGTH]
                                ? flags >> 14 & 31
                                : remote_word(remote, object + OBJECT_LENGTH);
    if (length > MAX_SCRIPT_TEXT)
        return false;
    remote_append(remote,
                  is_embedded ? object + at[RB_STRING_EMBEDDED]
                              : remote_word(remote, object + STRING_BYTES),
                  length, out);
    out->size -= remote->failed ? length : 0;
    return !remote->failed;
}

static uint64_t name_in_table(const struct ruby_memory *memory, uint64_t table, uint64_t id)
{
    /* All but the operators have their scope in four low bits. */
    const uint64_t serial = id > 0xff ? id >> 4 : id;
    return ruby_element(memory, ruby_element(memory, table, serial / IDENTIFIERS_PER_PAGE),
                        serial % IDENTIFIERS_PER_PAGE * 2);
}

bool ruby_add_identifier(const struct ruby_memory *memory, uint64_t id, struct buf *out)
{
    const uint64_t slot = memory->process->identifiers_slot;
    return slot && ruby_add_string(
                       memory, name_in_table(memory, remote_word(memory->remote, slot), id), out);
}

static bool names_are(const struct ruby_memory *memory, uint64_t table, uint64_t id,
                      const char *expected)
{
    AUTO_BUF struct buf name = {0};
    return ruby_add_string(memory, name_in_table(memory, table, id), &name) &&
           strcmp(buf_text(&name), expected) == 0;
}

/* No symbol is exported for it, but it is the one table in which '+' and '<' name themselves. */
void ruby_find_identifiers(const struct ruby_memory *memory)
{
    struct ruby_process *process = memory->process;
    if (process->identifiers_slot || clock_now() < process->next_search)
        return;
    const uint64_t cpu_before = clock_cpu();
    const struct runtime_image *binary = &process->base.binary;
    const uint64_t start = (process->base.bias + binary->data_start) & ~UINT64_C(7);
    for (uint64_t at = 16; at < MIN(binary->data_size, MAX_DATA_SEARCHED); at += 8) {
        /* The table's structure begins with the count of identifiers. */
        const uint64_t count = remote_word(memory->remote, start + at - 16);
        const uint64_t table = remote_word(memory->remote, start + at);
        const bool found = count > 0xff && count < 1U << 28 && names_are(memory, table, '+', "+") &&
                           names_are(memory, table, '<', "<");
        if (remote_take_success(memory->remote) && found) {
            process->identifiers_slot = start + at;
            return;
        }
    }
    process->next_search = clock_after_rest(cpu_before, SEARCH_COST_FACTOR);
}

static bool identifier_is(const struct ruby_memory *memory, uint64_t id, const char *name)
{
    const uint64_t slot = memory->process->identifiers_slot;
    return slot && names_are(memory, remote_word(memory->remote, slot), id, name);
}

/* 3.1 keeps a class's variables in a hash table, whose entries are a hash, a key and a value. */
static uint64_t variable_by_table(const struct ruby_memory *memory, uint64_t class,
                                  const char *name)
{
    enum {
        CLASS_EXTENSION = 24,
        TABLE_END = 40,
        TABLE_ENTRIES = 48,
    };
    struct remote *remote = memory->remote;
    const uint64_t table = remote_word(remote, remote_word(remote, class + CLASS_EXTENSION) +
                                                   memory->process->layout->at[RB_CLASS_VARIABLES]);
    const uint64_t count = table ? remote_word(remote, table + TABLE_END) : 0;
    for (uint64_t i = 0; i < MIN(count, (uint64_t)MAX_VARIABLES); i++) {
        const uint64_t entry = remote_word(remote, table + TABLE_ENTRIES) + 24 * i;
        if (remote_word(remote, entry) != UINT64_MAX &&
            identifier_is(memory, remote_word(remote, entry + 8), name))
            return remote_word(remote, entry + 16);
    }
    return 0;
}

/* The machine's structure holds the array of shapes and then its first, which is the same. */
static uint64_t find_shapes(const struct ruby_memory *memory)
{
    const size_t searched = 2 * KIB;
    const struct script_process *process = &memory->process->base;
    struct remote *remote = memory->remote;
    const uint64_t machine = remote_word(remote, process->bias + process->binary.state);
    for (uint64_t at = machine; at - machine < searched; at += 8) {
        const uint64_t shapes = remote_word(remote, at);
        const uint32_t count = remote_u32(remote, at + 16);
        if (may_be_pointer(shapes) && shapes == remote_word(remote, at + 8) && count > 16 &&
            count < 1U << 20 && remote_word(remote, shapes + 8) == 0)
            return shapes;
    }
    return 0;
}

/* 3.2 keeps them in an array, and their names in a chain of shapes. */
static uint64_t variable_by_shape(const struct ruby_memory *memory, uint64_t class,
                                  const char *name)
{
    struct shape {
        uint64_t edges, name;
        uint32_t variable_count, capacity, kinds, parent;
    } shape = {.parent = remote_u32(memory->remote, class + 4)};
    struct ruby_process *process = memory->process;
    process->shapes = process->shapes ? process->shapes : find_shapes(memory);
    for (int i = 0; i < MAX_VARIABLES && shape.parent && shape.parent != UINT32_MAX; i++) {
        remote_copy(memory->remote, process->shapes + shape.parent * sizeof shape, &shape,
                    sizeof shape);
        if (shape.variable_count && identifier_is(memory, shape.name, name))
            return remote_word(
                memory->remote,
                remote_word(memory->remote, class + process->layout->at[RB_CLASS_VARIABLES]) +
                    UINT64_C(8) * (shape.variable_count - 1));
    }
    return 0;
}

static uint64_t class_part(const struct ruby_memory *memory, uint64_t class, enum ruby_field field,
                           const char *variable)
{
    const struct ruby_layout *layout = memory->process->layout;
    const enum ruby_type type = ruby_type_of(memory, class);
    if (type != RUBY_CLASS && type != RUBY_MODULE)
        return 0;
    if (layout->at[field])
        return remote_word(memory->remote, class + layout->at[field]);
    return (layout->minor == 1 ? variable_by_table : variable_by_shape)(memory, class, variable);
}

void ruby_add_owner(const struct ruby_memory *memory, uint64_t class, struct buf *out)
{
    const bool is_singleton =
        ruby_type_of(memory, class) == RUBY_CLASS &&
        remote_u32(memory->remote, class) >> memory->process->layout->at[RB_SINGLETON_BIT] & 1;
    if (is_singleton)
        class = class_part(memory, class, RB_CLASS_ATTACHED, "__attached__");
    const size_t start = out->size;
    ruby_add_string(memory, class_part(memory, class, RB_CLASS_PATH, "__classpath__"), out);
    /* A class without a name has its address in its path, which would split its samples. */
    if (out->size > start && out->bytes[start] != '#')
        buf_add_byte(out, is_singleton ? '.' : '#');
    else
        out->size = start;
}
