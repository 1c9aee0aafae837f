#include "symbol/find/debug_copies.h"

#include <sys/stat.h>

#include "symbol/elf/elf_digests.h"
#include "symbol/find/store.h"

static struct digests digests_of(const struct stripped_binary *binary)
{
    return digests_are_known(&binary->recorded->digests) ? binary->recorded->digests
                                                         : elf_digests(binary->file);
}

static void keep_common_file(const struct search *search, const struct elf_file *debug_file,
                             uint64_t *allowance)
{
    const struct search local = {.debug_dirs = search->debug_dirs, .sysroot = search->sysroot};
    struct elf_file *common = locate_common_file(&local, debug_file);
    AUTO_FREE char *path = common ? store_debug_path(&common->identity.build_id,
                                                     &(struct digests){0}, STORED_COMMON_FILE)
                                  : NULL;
    if (path && !store_touch(path))
        store_add_debug_file(common, path, allowance);
    elf_file_destroy(common);
}

static bool has_size_of(const char *path, const struct elf_file *file)
{
    struct stat status;
    return stat(path, &status) == 0 && (uint64_t)status.st_size == file->identity.size;
}

/* Symbols alone may have been renamed, with no change to the stripped binary. */
static bool is_kept(const char *path, const struct elf_file *file)
{
    const bool may_be = has_size_of(path, file);
    if (!may_be || elf_file_debug_section(file, "info"))
        return may_be;
    struct elf_file *kept = NULL;
    error_destroy(elf_file_open(path, &kept));
    const bool is_same = kept && kept->image.left == file->image.left &&
                         memcmp(kept->image.at, file->image.at, file->image.left) == 0;
    elf_file_destroy(kept);
    return is_same;
}

void keep_debug_file(const struct stripped_binary *binary, uint64_t *allowance)
{
    AUTO_FREE char *path = store_debug_path(&binary->file->identity.build_id,
                                            &binary->recorded->digests, STORED_BY_RECORDER);
    if (!path || !store_is_on() || elf_file_debug_section(binary->file, "info"))
        return;
    const struct search search = {0};
    struct debug_choice choice = {0};
    if (store_touch(path))
        error_destroy(elf_file_open(path, &choice.file));
    /* A copy with DWARF cannot be bettered, and then nothing more is read. */
    if (!choice.file || !elf_file_debug_section(choice.file, "info")) {
        elf_file_destroy(TAKE(choice.file));
        locate_debug_file(&search, binary, &choice);
        if (choice.file && !choice.is_cached && !is_kept(path, choice.file))
            store_add_debug_file(choice.file, path, allowance);
    }
    if (choice.file && !choice.is_cached)
        keep_common_file(&search, choice.file, allowance);
    elf_file_destroy(choice.file);
}

struct elf_file *find_debug_file(const struct search *search, const struct stripped_binary *binary)
{
    struct debug_choice choice = {0};
    locate_debug_file(search, binary, &choice);
    const bool is_replaced = choice.saw_another_build || store_holds(binary->file->path);
    /* Without recorded digests, the copy's name costs a pass over all symbols. */
    const bool is_worth_it = digests_are_known(&binary->recorded->digests) || choice.file ||
                             is_replaced || !elf_file_section(binary->file, ".symtab");
    if (is_worth_it && store_exists()) {
        const struct build_id *id = &binary->file->identity.build_id;
        const struct digests digests = digests_of(binary);
        AUTO_FREE char *recorded = store_debug_path(id, &digests, STORED_BY_RECORDER);
        AUTO_FREE char *reported = store_debug_path(id, &digests, STORED_BY_REPORT);
        if (store_is_on() && choice.file && !choice.is_cached && recorded && reported &&
            !is_kept(recorded, choice.file) && !is_kept(reported, choice.file)) {
            uint64_t allowance = 0;
            store_add_debug_file(choice.file, reported, &allowance);
            keep_common_file(search, choice.file, &allowance);
        }
        locate_debug_copy(search, binary, recorded, &choice);
        if (is_replaced)
            locate_debug_copy(search, binary, reported, &choice);
    }
    download_debug_file(search, binary, &choice);
    return choice.file;
}
