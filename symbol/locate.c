#include "symbol/locate.h"

#include "format/base/compress.h"
#include "format/base/text.h"

#define SYSTEM_DEBUG_DIRECTORY "/usr/lib/debug"

static bool is_same_build(const struct file_identity *found, const struct file_identity *recorded)
{
    if (recorded->build_id.size)
        return build_id_equal(&found->build_id, &recorded->build_id);
    return found->size == recorded->size && found->mtime == recorded->mtime;
}

static struct error *open_same_build(const char *path, const struct file_identity *identity,
                                     struct elf_file **binary)
{
    struct elf_file *file;
    TRY(elf_file_open(path, &file));
    if (is_same_build(&file->identity, identity)) {
        *binary = file;
        return NULL;
    }
    elf_file_destroy(file);
    if (!identity->build_id.size && !identity->size)
        return error_new("%s was gone before it could be identified, so it is not used", path);
    return error_new("%s has changed since the recording (its %s differs), so it is not used", path,
                     identity->build_id.size ? "build ID" : "size or time");
}

struct error *locate_binary(const text_vec *paths, const struct file_identity *identity,
                            struct elf_file **binary)
{
    struct error *first = NULL;
    VEC_FOR (path, paths) {
        struct error *error = open_same_build(*path, identity, binary);
        if (!error) {
            error_destroy(first);
            return NULL;
        }
        first = error_first(first, error);
    }
    return first;
}

/* What proves that a debug file belongs: the build ID, or else the debug link's checksum. */
struct debug_proof {
    const struct build_id *build_id;
    uint32_t crc;
};

/* Frees the path. */
static struct elf_file *try_debug_file(char *path, const struct debug_proof *proof)
{
    struct elf_file *file = NULL;
    error_destroy(elf_file_open(path, &file));
    free(path);
    if (!file)
        return NULL;
    const bool belongs = proof->build_id->size
                             ? build_id_equal(&file->identity.build_id, proof->build_id)
                             : checksum(0, file->image.at, file->image.left) == proof->crc;
    if (belongs && (elf_file_section(file, ".symtab") || elf_file_debug_section(file, "info")))
        return file;
    elf_file_destroy(file);
    return NULL;
}

static struct elf_file *by_build_id(const struct build_id *id)
{
    if (id->size < 2)
        return NULL;
    const struct build_id_text hex = build_id_hex(id);
    return try_debug_file(
        xasprintf(SYSTEM_DEBUG_DIRECTORY "/.build-id/%.2s/%s.debug", hex.text, hex.text + 2),
        &(struct debug_proof){.build_id = id});
}

static struct elf_file *by_debug_link(const struct elf_file *binary, const char *path)
{
    const struct elf_section *section = elf_file_section(binary, ".gnu_debuglink");
    if (!section)
        return NULL;
    struct cursor link = section->data;
    const char *name = cursor_string(&link);
    cursor_take(&link, -(strlen(name) + 1) & 3);
    const struct debug_proof proof = {&binary->identity.build_id, cursor_u32(&link)};
    if (link.failed)
        return NULL;

    AUTO_FREE char *directory = path_directory(path);
    struct elf_file *file = NULL;
    if (strcmp(name, path_base(path)) != 0)
        file = try_debug_file(xasprintf("%s/%s", directory, name), &proof);
    if (!file)
        file = try_debug_file(xasprintf("%s/.debug/%s", directory, name), &proof);
    if (!file)
        file = try_debug_file(xasprintf(SYSTEM_DEBUG_DIRECTORY "%s/%s", directory, name), &proof);
    return file;
}

struct elf_file *locate_debug_file(const struct elf_file *binary, const char *path)
{
    struct elf_file *file = by_build_id(&binary->identity.build_id);
    return file ? file : by_debug_link(binary, path);
}
