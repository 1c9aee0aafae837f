#include "record/runtime/hotspot/hotspot_methods.h"

#include "record/runtime/hotspot/java_names.h"

#define HAS_LINES 1
#define MAX_LINE_BYTES (256 * KIB)

uint64_t java_pool_symbol(struct script_walk *walk, uint64_t pool, uint64_t index)
{
    /* Java 8 marks a symbol by its lowest bit. */
    return remote_word(&walk->remote, pool + jvm_at(walk, JVM_SIZE_OF_POOL) + 8 * index) &
           ~UINT64_C(1);
}

const char *java_symbol_text(struct script_walk *walk, uint64_t symbol, struct buf *out)
{
    out->size = 0;
    remote_append(&walk->remote, symbol + jvm_at(walk, JVM_SYMBOL_TEXT),
                  jvm_read(walk, symbol, JVM_SYMBOL_LENGTH) % MAX_SCRIPT_TEXT, out);
    return buf_text(out);
}

static uint32_t unpack_signed(const struct script_walk *walk, struct cursor *in)
{
    const uint32_t folded = jvm_unpack(walk, in);
    return folded >> 1 ^ (0 - (folded & 1));
}

/* Each row is a difference from the last: in one byte, or in two numbers after 255. */
static void read_lines(struct script_walk *walk, uint64_t constant, struct java_method *method)
{
    const uint64_t start = method->bytecode + method->size,
                   end = constant + 8 * jvm_read(walk, constant, JVM_CONSTANT_WORDS);
    if (!(jvm_read(walk, constant, JVM_CONSTANT_FLAGS) & HAS_LINES) || end - start > MAX_LINE_BYTES)
        return;
    walk->table.size = 0;
    remote_append(&walk->remote, start, end - start, &walk->table);
    struct cursor in = cursor_over(walk->table.bytes, walk->table.size);
    AUTO_VEC VEC(struct java_line) lines = {0};
    struct java_line row = {0};
    for (uint8_t byte; (byte = cursor_u8(&in));) {
        row.position += byte == 0xff ? unpack_signed(walk, &in) : byte >> 3U;
        row.line += byte == 0xff ? unpack_signed(walk, &in) : byte & 7U;
        VEC_PUSH(&lines, row);
    }
    method->lines = code_cache_keep(&walk->process->code, lines.items, lines.count * sizeof row);
    method->line_count = lines.count;
}

struct script_frame java_frame_at(const struct java_method *method, int64_t position)
{
    const struct java_line *best = NULL;
    for (size_t i = 0; i < method->line_count; i++)
        if (method->lines[i].position <= MAX(position, 0) &&
            (!best || method->lines[i].position > best->position))
            best = &method->lines[i];
    return (struct script_frame){.function = method->function, .line = best ? best->line : 0};
}

static uint32_t lowest_line(const struct java_method *method)
{
    uint32_t lowest = 0;
    for (size_t i = 0; i < method->line_count; i++)
        lowest = i ? MIN(lowest, method->lines[i].line) : method->lines[i].line;
    return lowest;
}

static uint64_t witnessed(struct script_walk *walk, struct java_method *method, uint64_t slot)
{
    code_unit_witness(&walk->process->code, &walk->remote, &method->unit, slot, 8);
    return remote_word(&walk->remote, slot);
}

static const char *witnessed_text(struct script_walk *walk, struct java_method *method,
                                  uint64_t symbol, struct buf *out)
{
    const uint64_t length = symbol + jvm_at(walk, JVM_SYMBOL_LENGTH),
                   text = symbol + jvm_at(walk, JVM_SYMBOL_TEXT);
    java_symbol_text(walk, symbol, out);
    /* Before Java 12, a count of references lies between the two. */
    const uint64_t first = text - length == 2 ? length : text;
    code_unit_witness(&walk->process->code, &walk->remote, &method->unit, first,
                      text - first + out->size);
    return buf_text(out);
}

/* A method that the machine has made up has a pool of its own, which lacks the file. */
static uint64_t file_of(struct script_walk *walk, uint64_t class)
{
    const uint64_t pool = jvm_read(walk, class, JVM_CLASS_POOL),
                   index = jvm_has(walk, JVM_POOL_FILE) ? jvm_read(walk, pool, JVM_POOL_FILE)
                                                        : jvm_read(walk, class, JVM_CLASS_FILE);
    return index ? java_pool_symbol(walk, pool, index) : 0;
}

/* An unloaded class leaves its memory to the next, so each link up to the names is a witness. */
static bool describe(struct script_walk *walk, uint64_t address, struct java_method *method)
{
    const uint64_t constant = witnessed(walk, method, address + jvm_at(walk, JVM_METHOD_CONSTANT)),
                   fields = jvm_at(walk, JVM_CONSTANT_POOL),
                   pool = jvm_read(walk, constant, JVM_CONSTANT_POOL);
    code_unit_witness(&walk->process->code, &walk->remote, &method->unit, constant + fields, 8);
    code_unit_witness(&walk->process->code, &walk->remote, &method->unit,
                      constant + jvm_at(walk, JVM_CONSTANT_CODE_SIZE), 6);
    const uint64_t owner = witnessed(walk, method, pool + jvm_at(walk, JVM_POOL_CLASS)),
                   owner_name = witnessed(walk, method, owner + jvm_at(walk, JVM_CLASS_NAME)),
                   name = witnessed(walk, method,
                                    pool + jvm_at(walk, JVM_SIZE_OF_POOL) +
                                        8 * jvm_read(walk, constant, JVM_CONSTANT_NAME)) &
                          ~UINT64_C(1),
                   signature = java_pool_symbol(walk, pool,
                                                jvm_read(walk, constant, JVM_CONSTANT_SIGNATURE)),
                   file = file_of(walk, owner);
    if (walk->remote.failed)
        return false;
    const uint64_t symbols[] = {owner_name, name, signature, file};
    for (size_t i = 0; i < ARRAY_SIZE(symbols); i++)
        remote_want(&walk->remote, symbols[i], 256);

    AUTO_BUF struct buf owner_text = {0};
    walk->name.size = walk->file.size = 0;
    java_add_class(&walk->name, witnessed_text(walk, method, owner_name, &owner_text));
    java_add_method(&walk->name, witnessed_text(walk, method, name, &walk->table));
    const bool is_method =
        java_add_parameters(&walk->name, java_symbol_text(walk, signature, &walk->table));
    if (file)
        java_add_path(&walk->file, buf_text(&owner_text),
                      java_symbol_text(walk, file, &walk->table));
    method->bytecode = constant + jvm_at(walk, JVM_SIZE_OF_CONSTANT);
    method->size = jvm_read(walk, constant, JVM_CONSTANT_CODE_SIZE);
    if (!is_method || !owner_text.size)
        return false;
    read_lines(walk, constant, method);
    return true;
}

const struct java_method *java_method_at(struct script_walk *walk, uint64_t address)
{
    struct code_cache *cache = &walk->process->code;
    struct code_unit *known = code_cache_find(cache, address);
    if (known) {
        code_cache_rely(cache, &walk->remote, known);
        return CONTAINER_OF(known, struct java_method, unit);
    }
    struct java_method found = {0};
    const bool is_described =
        may_be_pointer(address) && address % 8 == 0 && describe(walk, address, &found);
    if (!remote_take_success(&walk->remote) || !is_described)
        return NULL;
    struct java_method *method = CODE_CACHE_NEW(cache, struct java_method);
    *method = found;
    method->function = script_walk_function(walk, &language_java, lowest_line(method));
    idmap_put_pointer(&cache->units, address, &method->unit);
    return method;
}
