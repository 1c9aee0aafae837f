#include "symbol/kallsyms.h"

#include "format/base/file.h"
#include "format/base/file_map.h"
#include "format/base/outfile.h"
#include "format/base/text.h"
#include "symbol/elf/symtab.h"
#include "symbol/find/cache_directory.h"

/* The list has no sizes. A function is taken to end at the next symbol, but no later than this. */
#define MAX_FUNCTION_SIZE (256 * KIB)
#define USUAL_LIST_SIZE (32 * MIB)

/* "ffffffff81000000 T name", then perhaps a tab and the module. */
enum {
    ADDRESS_DIGITS = 16,
    TYPE_COLUMN = 17,
    NAME_COLUMN = 19,
};

/* Consumes a line and its end. */
static struct cursor take_line(struct cursor *text)
{
    const uint8_t *newline = text->left ? memchr(text->at, '\n', text->left) : NULL;
    const struct cursor line =
        cursor_part(text, newline ? (size_t)(newline - text->at) : text->left);
    cursor_take(text, newline != NULL);
    return line;
}

/* 0 for a line that is not a symbol's. */
static uint64_t address_of(struct cursor line)
{
    uint64_t address = 0;
    for (size_t i = 0; i < ADDRESS_DIGITS && line.left > NAME_COLUMN; i++)
        address = address << 4 | (uint64_t)((line.at[i] & 0xf) + 9 * (line.at[i] >> 6 & 1));
    return address;
}

/* Older kernels list those of their modules. */
static bool is_mapping_line(struct cursor line)
{
    const struct cursor name = cursor_at(line, NAME_COLUMN);
    const uint8_t *tab = memchr(name.at, '\t', name.left);
    return is_mapping_symbol((const char *)name.at, tab ? (size_t)(tab - name.at) : name.left);
}

/* The offset of the line that holds this offset. */
static size_t line_start(struct cursor text, size_t offset)
{
    const uint8_t *newline = offset ? memrchr(text.at, '\n', offset) : NULL;
    return newline ? (size_t)(newline - text.at) + 1 : 0;
}

/* BPF programs come and go, so they keep their place in the list but not their names. */
static size_t forget_bpf_name(uint8_t *line, size_t length)
{
    static const char owner[] = "\t[bpf]";
    const size_t size = strlen(owner);
    if (length < NAME_COLUMN + size || memcmp(line + length - size, owner, size) != 0)
        return length;
    memcpy(line + NAME_COLUMN, "[bpf]\n", size);
    return NAME_COLUMN + size - 1;
}

/* A line that came after one with a higher address, as those of modules do. */
struct stray {
    uint64_t address;
    size_t offset, size;
};

struct strays {
    struct buf text;
    VEC(struct stray) lines;
};

/* `sorted` has room for them. */
static void merge_strays(struct buf *sorted, struct strays *strays)
{
    const struct cursor text = cursor_over(sorted->bytes, sorted->size);
    size_t unmoved = sorted->size, shift = strays->text.size;
    sorted->size += shift;
    VEC_SORT_BY(&strays->lines, address);
    for (size_t i = strays->lines.count; i-- > 0;) {
        const struct stray *stray = &strays->lines.items[i];
        size_t place = unmoved;
        while (place && address_of(cursor_at(text, line_start(text, place - 1))) > stray->address)
            place = line_start(text, place - 1);
        memmove(sorted->bytes + place + shift, sorted->bytes + place, unmoved - place);
        shift -= stray->size;
        memcpy(sorted->bytes + place + shift, strays->text.bytes + stray->offset, stray->size);
        unmoved = place;
    }
}

/* In place: fresh memory for a second copy would cost more than the parsing does. */
void kallsyms_parse(struct kallsyms *list)
{
    struct buf *sorted = &list->fresh;
    struct strays strays = {0};
    buf_add_byte(sorted, '\n');
    struct cursor text = cursor_over(sorted->bytes, sorted->size);
    sorted->size = 0;
    for (uint64_t highest = 0; text.left;) {
        const struct cursor line = take_line(&text);
        const uint64_t address = address_of(line);
        if (!address || is_mapping_line(line))
            continue;
        uint8_t *start = sorted->bytes + (line.at - sorted->bytes);
        const size_t size = forget_bpf_name(start, line.left) + 1;
        if (address < highest) {
            VEC_PUSH(&strays.lines, {address, strays.text.size, size});
            buf_add(&strays.text, start, size);
            continue;
        }
        highest = address;
        memmove(sorted->bytes + sorted->size, start, size);
        sorted->size += size;
    }
    merge_strays(sorted, &strays);
    buf_deinit(&strays.text);
    VEC_FREE(&strays.lines);
    list->text = cursor_over(sorted->bytes, sorted->size);
}

/* The cache begins with this. It holds for one boot, with the same modules at the same places. */
static bool describe_kernel(struct buf *stamp)
{
    AUTO_BUF struct buf modules = {0};
    if (file_read_all("/proc/sys/kernel/random/boot_id", KIB, stamp))
        return false;
    file_read_all("/proc/modules", 16 * MIB, &modules);
    for (struct cursor text = cursor_over(modules.bytes, modules.size); text.left;) {
        const struct cursor line = take_line(&text);
        const uint8_t *name_end = memchr(line.at, ' ', line.left),
                      *address = memmem(line.at, line.left, " 0x", 3);
        if (name_end && address) {
            buf_add(stamp, line.at, (size_t)(name_end - line.at));
            buf_add(stamp, address, line.left - (size_t)(address - line.at));
        }
    }
    buf_add_byte(stamp, '\n');
    return true;
}

static bool map_cache(struct kallsyms *list, const char *path, const struct buf *stamp)
{
    struct stat status;
    AUTO_CLOSE int fd = file_open_regular(path, &status);
    if (fd < 0 || (size_t)status.st_size <= stamp->size)
        return false;
    list->mapped_size = (size_t)status.st_size;
    list->mapped = file_map(fd, list->mapped_size);
    if (!list->mapped || memcmp(list->mapped, stamp->bytes, stamp->size) != 0)
        return false;
    list->text = cursor_at(cursor_over(list->mapped, list->mapped_size), stamp->size);
    return true;
}

static void write_cache(const struct kallsyms *list, const char *path, const struct buf *stamp)
{
    struct outfile file;
    struct error *error = outfile_open(&file, path, 0600);
    if (!error && fd_write_all(file.fd, stamp->bytes, stamp->size) == 0 &&
        fd_write_all(file.fd, list->text.at, list->text.left) == 0)
        error = outfile_commit(&file, false);
    outfile_close(&file);
    error_destroy(error);
}

void kallsyms_load(struct kallsyms *list)
{
    AUTO_BUF struct buf stamp = {0};
    AUTO_FREE char *directory = describe_kernel(&stamp) ? cache_directory("kernel", true) : NULL;
    AUTO_FREE char *path = directory ? xasprintf("%s/symbols", directory) : NULL;
    if (path && map_cache(list, path, &stamp))
        return;
    buf_room(&list->fresh, USUAL_LIST_SIZE);
    if (file_read_all("/proc/kallsyms", 256 * MIB, &list->fresh) == 0)
        kallsyms_parse(list);
    if (path && list->text.left)
        write_cache(list, path, &stamp);
}

void kallsyms_deinit(struct kallsyms *list)
{
    file_unmap(list->mapped, list->mapped_size);
    buf_deinit(&list->fresh);
    buf_deinit(&list->name);
}

bool kallsyms_find(struct kallsyms *list, uint64_t address, struct kernel_symbol *symbol)
{
    struct cursor found = {0};
    uint64_t next = UINT64_MAX;
    for (size_t low = 0, high = list->text.left; low < high;) {
        const size_t middle = line_start(list->text, low + (high - low) / 2);
        struct cursor rest = cursor_at(list->text, middle);
        const struct cursor line = take_line(&rest);
        if (address_of(line) <= address) {
            found = line;
            low = list->text.left - rest.left;
        } else {
            next = address_of(line);
            high = middle;
        }
    }
    if (found.left <= NAME_COLUMN || !strchr("tTwW", found.at[TYPE_COLUMN]))
        return false;
    list->name.size = 0;
    buf_add(&list->name, found.at + NAME_COLUMN, found.left - NAME_COLUMN);
    char *name = buf_text(&list->name);
    name[strcspn(name, "\t")] = '\0';
    const uint64_t start = address_of(found);
    *symbol = (struct kernel_symbol){start, start + MIN(next - start, MAX_FUNCTION_SIZE), name};
    return address < symbol->end && !text_ends_with(name, "_etext") &&
           strcmp(name, "_einittext") != 0;
}
