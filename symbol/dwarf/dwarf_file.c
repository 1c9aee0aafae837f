#include "symbol/dwarf/dwarf_file.h"

#include "format/base/compress.h"
#include "format/base/text.h"

/* Far beyond what real debug information reaches, and short of what a crafted file could ask. */
#define MAX_INFLATION 1100

#define COMPRESSED_BY_ZSTD 2

static bool is_compressed(const struct elf_section *section)
{
    return section->header.sh_flags & SHF_COMPRESSED || text_starts_with(section->name, ".zdebug_");
}

static struct error *inflate_section(const struct elf_section *section, struct buf *out)
{
    struct cursor data = section->data;
    Elf64_Chdr header = {.ch_type = ELFCOMPRESS_ZLIB};
    if (section->header.sh_flags & SHF_COMPRESSED) {
        cursor_copy(&data, &header, sizeof header);
    } else {
        cursor_take(&data, strlen("ZLIB"));
        header.ch_size = __builtin_bswap64(cursor_u64(&data));
    }
    if (data.failed || header.ch_size / MAX_INFLATION > data.left)
        return error_new("%s is damaged", section->name);
    if (header.ch_type == COMPRESSED_BY_ZSTD)
        return error_context(unzstd_all(data, header.ch_size, out), "%s", section->name);
    if (header.ch_type != ELFCOMPRESS_ZLIB)
        return error_new("%s is compressed in a way that sprof does not know", section->name);
    if (!inflate_exact(data, buf_room(out, header.ch_size), header.ch_size))
        return error_new("%s is damaged", section->name);
    out->size += header.ch_size;
    return NULL;
}

/* An ELF file in the making, with sections only. */
struct image {
    struct buf bytes, names;
    VEC(Elf64_Shdr) sections;
};

static void image_deinit(struct image *image)
{
    buf_deinit(&image->bytes);
    buf_deinit(&image->names);
    VEC_FREE(&image->sections);
}

static void align(struct buf *bytes)
{
    buf_add_fixed(bytes, 0, -bytes->size & 7);
}

/* Declares the bytes from `start` on to be a section. */
static void end_section(struct image *image, size_t name, uint32_t type, size_t start)
{
    VEC_PUSH(&image->sections, {.sh_name = (uint32_t)name,
                                .sh_type = type,
                                .sh_offset = start,
                                .sh_size = image->bytes.size - start,
                                .sh_addralign = 1});
    align(&image->bytes);
}

static struct error *copy_section(struct image *image, const struct elf_file *file,
                                  const char *suffix)
{
    const struct elf_section *section = elf_file_debug_section(file, suffix);
    if (!section)
        return NULL;
    const size_t start = image->bytes.size;
    if (is_compressed(section))
        TRY(inflate_section(section, &image->bytes));
    else
        buf_add(&image->bytes, section->data.at, section->data.left);
    end_section(image, image->names.size, SHT_PROGBITS, start);
    buf_add_text(&image->names, ".debug_");
    buf_add_string(&image->names, suffix);
    return NULL;
}

/* Room that is never touched costs nothing, and growing a buffer copies it. */
static size_t likely_size(const struct elf_file *file)
{
    const size_t usual_ratio = 5;
    return MIN(file->identity.size * usual_ratio, 256 * MIB);
}

static struct error *inflate_file(const struct elf_file *file, const text_vec *suffixes,
                                  struct elf_file **inflated)
{
    CLEANUP(image_deinit) struct image image = {0};
    buf_room(&image.bytes, likely_size(file));
    buf_add(&image.bytes, &file->header, sizeof file->header);
    buf_add_byte(&image.names, 0);
    VEC_EXTEND_TO(&image.sections, 1);
    VEC_FOR (suffix, suffixes)
        TRY(copy_section(&image, file, *suffix));
    const size_t names_start = image.bytes.size;
    buf_add(&image.bytes, image.names.bytes, image.names.size);
    end_section(&image, 0, SHT_STRTAB, names_start);

    Elf64_Ehdr header = file->header;
    header.e_phoff = header.e_phnum = 0;
    header.e_shoff = image.bytes.size;
    header.e_shentsize = sizeof(Elf64_Shdr);
    header.e_shnum = (uint16_t)image.sections.count;
    header.e_shstrndx = header.e_shnum - 1;
    memcpy(image.bytes.bytes, &header, sizeof header);
    buf_add(&image.bytes, image.sections.items, image.sections.count * sizeof(Elf64_Shdr));
    return elf_file_adopt(file->path, TAKE(image.bytes.bytes), image.bytes.size, inflated);
}

static void list_sections(enum dwarf_use use, text_vec *suffixes)
{
    static const char *const for_names[] = {"info", "abbrev", "str",      "str_offsets", "line_str",
                                            "addr", "ranges", "rnglists", "line",        "aranges"};
    if (use == DWARF_FOR_FRAMES) {
        VEC_PUSH(suffixes, "frame");
        return;
    }
    for (size_t i = 0; i < ARRAY_SIZE(for_names); i++)
        VEC_PUSH(suffixes, for_names[i]);
}

struct error *dwarf_file_open(struct dwarf_file *handle, const struct elf_file *file,
                              enum dwarf_use use)
{
    *handle = (struct dwarf_file){0};
    bool compressed = false;
    VEC_FOR (section, &file->sections)
        compressed |= is_compressed(section);
    if (compressed) {
        AUTO_VEC text_vec suffixes = {0};
        list_sections(use, &suffixes);
        TRY(error_context(inflate_file(file, &suffixes, &handle->inflated), "%s", file->path));
    }
    handle->sections = compressed ? handle->inflated : file;
    handle->elf = elf_file_handle(handle->sections);
    handle->dwarf = handle->elf ? dwarf_begin_elf(handle->elf, DWARF_C_READ, NULL) : NULL;
    if (handle->dwarf)
        return NULL;
    dwarf_file_close(handle);
    return error_new("%s: its debug information cannot be read", file->path);
}

void dwarf_file_close(struct dwarf_file *handle)
{
    dwarf_end(handle->dwarf);
    elf_end(handle->elf);
    elf_file_destroy(handle->inflated);
    *handle = (struct dwarf_file){0};
}
