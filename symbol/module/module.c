#include "symbol/module/module.h"

#include <sys/auxv.h>

#include "format/base/buf.h"
#include "format/base/compress.h"
#include "symbol/elf/elf_symbols.h"
#include "symbol/elf/unwind_ranges.h"
#include "symbol/find/debug_copies.h"
#include "symbol/find/locate.h"

enum part {
    PART_BINARY = 1 << 0,
    PART_DEBUG_FILE = 1 << 1,
    PART_UNWIND_RANGES = 1 << 2,
    PART_SYMBOLS = 1 << 3,
};

static void module_destroy(struct module *module)
{
    symtab_deinit(&module->symbols);
    symtab_deinit(&module->unwind_ranges);
    elf_file_destroy(module->debug_file);
    elf_file_destroy(module->mini_debug_file);
    error_destroy(module->mini_debug_problem);
    elf_file_destroy(module->binary);
    error_destroy(module->problem);
    VEC_FREE(&module->paths);
    pthread_mutex_destroy(&module->lock);
    free(module);
}

void module_set_deinit(struct module_set *set)
{
    VEC_FOR (module, &set->modules)
        module_destroy(*module);
    VEC_FREE(&set->modules);
    strtab_deinit(&set->keys);
    strtab_deinit(&set->paths);
}

/* Files at several paths are one module only if both a build ID and digests say that they are. */
static void add_file_key(struct buf *key, const struct map_event *map)
{
    const struct file_identity *identity = &map->identity;
    buf_add_sized(key, identity->build_id.bytes, identity->build_id.size);
    buf_add_varint(key, identity->size);
    buf_add(key, identity->digests.of, sizeof identity->digests.of);
    if (!identity->build_id.size || !digests_are_known(&identity->digests)) {
        buf_add_varint(key, identity->mtime);
        buf_add_text(key, map->path);
    }
}

static uint32_t intern_key(struct module_set *set, enum module_kind kind, uint32_t pid,
                           const struct map_event *map)
{
    AUTO_BUF struct buf key = {0};
    buf_add_byte(&key, (uint8_t)kind);
    if (kind == MODULE_ANONYMOUS)
        buf_add_varint(&key, pid);
    if (kind == MODULE_FILE)
        add_file_key(&key, map);
    return strtab_intern_bytes(&set->keys, key.bytes, key.size);
}

static void add_path(struct module *module, const char *interned_path)
{
    enum {
        MAX_PATHS = 8
    };
    pthread_mutex_lock(&module->lock);
    bool known = false;
    VEC_FOR (path, &module->paths)
        known |= *path == interned_path;
    if (!known && module->paths.count < MAX_PATHS)
        VEC_PUSH(&module->paths, interned_path);
    pthread_mutex_unlock(&module->lock);
}

static void init_recursive_lock(pthread_mutex_t *lock)
{
    pthread_mutexattr_t attributes;
    pthread_mutexattr_init(&attributes);
    pthread_mutexattr_settype(&attributes, PTHREAD_MUTEX_RECURSIVE);
    pthread_mutex_init(lock, &attributes);
    pthread_mutexattr_destroy(&attributes);
}

struct module *module_set_find(struct module_set *set, uint32_t pid, const struct map_event *map)
{
    const enum module_kind kind = !map->path[0]                       ? MODULE_ANONYMOUS
                                  : strcmp(map->path, VDSO_PATH) == 0 ? MODULE_VDSO
                                                                      : MODULE_FILE;
    const uint32_t index = intern_key(set, kind, pid, map) - 1;
    const char *path = strtab_keep(&set->paths, kind == MODULE_ANONYMOUS ? "[jit]" : map->path);
    if (index == set->modules.count) {
        struct module *created = NEW(struct module);
        *created = (struct module){.index = index,
                                   .kind = kind,
                                   .path = path,
                                   .identity = map->identity,
                                   .pid = pid,
                                   .search = &set->search};
        init_recursive_lock(&created->lock);
        VEC_PUSH(&set->modules, created);
    }
    struct module *module = set->modules.items[index];
    if (path != module->path || !module->paths.count)
        add_path(module, path);
    return module;
}

void module_set_keep(struct module_set *set, const bool *is_kept)
{
    struct module_set old = *set;
    *set = (struct module_set){.search = old.search};
    VEC_FOR (each, &old.modules) {
        struct module *module = *each;
        if (!is_kept[module->index]) {
            module_destroy(module);
            continue;
        }
        const uint32_t key = module->index + 1;
        module->index = strtab_intern_bytes(&set->keys, strtab_text(&old.keys, key),
                                            strtab_length(&old.keys, key)) -
                        1;
        module->path = strtab_keep(&set->paths, module->path);
        VEC_FOR (path, &module->paths)
            *path = strtab_keep(&set->paths, *path);
        VEC_PUSH(&set->modules, module);
    }
    old.modules.count = 0;
    module_set_deinit(&old);
}

/* Runs `load` if the part has not been loaded, or waits for the thread that is doing so. */
static void ensure(struct module *module, enum part part, void (*load)(struct module *module))
{
    if (__atomic_load_n(&module->loaded_parts, __ATOMIC_ACQUIRE) & part)
        return;
    pthread_mutex_lock(&module->lock);
    if (!(module->loaded_parts & part) && (part == PART_BINARY || module_binary(module)))
        load(module);
    __atomic_or_fetch(&module->loaded_parts, part, __ATOMIC_RELEASE);
    pthread_mutex_unlock(&module->lock);
}

struct cursor own_vdso(void)
{
    const Elf64_Ehdr *header = (const Elf64_Ehdr *)getauxval(AT_SYSINFO_EHDR);
    return cursor_over(
        header, header ? header->e_shoff + (size_t)header->e_shnum * header->e_shentsize : 0);
}

void module_set_provide_vdso(struct module_set *set, const uint8_t *bytes, size_t size)
{
    struct module *module = module_set_find(set, 0, &(struct map_event){.path = VDSO_PATH});
    pthread_mutex_lock(&module->lock);
    if (!module->loaded_parts && !module->binary)
        error_destroy(elf_file_adopt(VDSO_PATH, xcopy(bytes, size), size, &module->binary));
    pthread_mutex_unlock(&module->lock);
}

static void load_binary(struct module *module)
{
    if (module->kind == MODULE_FILE)
        module->problem =
            locate_binary(module->search, &module->paths, &module->identity, &module->binary);
    else if (module->binary &&
             !search_admits_machine(module->search, module->binary->header.e_machine))
        elf_file_destroy(TAKE(module->binary));
    module->has_go_table = module->binary && go_table_open(&module->go_table, module->binary);
}

const struct elf_file *module_binary(struct module *module)
{
    ensure(module, PART_BINARY, load_binary);
    return module->binary;
}

const char *module_problem(struct module *module)
{
    ensure(module, PART_BINARY, load_binary);
    return module->problem ? module->problem->message : NULL;
}

const struct go_table *module_go_table(struct module *module)
{
    return module_binary(module) && module->has_go_table ? &module->go_table : NULL;
}

static void load_debug_file(struct module *module)
{
    if (module->kind == MODULE_FILE && !elf_file_debug_section(module->binary, "info"))
        module->debug_file =
            find_debug_file(module->search, &(struct stripped_binary){module->binary, module->path,
                                                                      &module->identity});
}

const struct elf_file *module_debug_file(struct module *module)
{
    ensure(module, PART_DEBUG_FILE, load_debug_file);
    return module->debug_file ? module->debug_file : module->binary;
}

static void load_unwind_ranges(struct module *module)
{
    unwind_ranges_load(&module->unwind_ranges, module->binary);
}

const struct symtab *module_unwind_ranges(struct module *module)
{
    ensure(module, PART_UNWIND_RANGES, load_unwind_ranges);
    return &module->unwind_ranges;
}

/* MiniDebugInfo: an ELF file with the symbols that stripping removed, compressed into a section. */
static struct error *load_mini_debug_file(struct module *module)
{
    const struct elf_section *section = elf_file_section(module->binary, ".gnu_debugdata");
    if (!section || module->debug_file)
        return NULL;
    AUTO_BUF struct buf image = {0};
    TRY(unxz_all(section->data, 1024 * MIB, &image));
    return elf_file_adopt(module->path, TAKE(image.bytes), image.size, &module->mini_debug_file);
}

static void load_symbols(struct module *module)
{
    ensure(module, PART_DEBUG_FILE, load_debug_file);
    module->mini_debug_problem =
        error_context(load_mini_debug_file(module), "its MiniDebugInfo cannot be read");
    const struct elf_file *const files[] = {module->binary, module->debug_file,
                                            module->mini_debug_file};
    elf_symbols_load(&module->symbols, files, ARRAY_SIZE(files), module_unwind_ranges(module));
}

const struct symtab *module_symbols(struct module *module)
{
    ensure(module, PART_SYMBOLS, load_symbols);
    return &module->symbols;
}

const struct symbol *module_function_at(struct module *module, uint64_t elf_address)
{
    const struct symbol *range = symtab_find(module_unwind_ranges(module), elf_address);
    return range ? range : symtab_find(module_symbols(module), elf_address);
}

const char *module_mini_debug_problem(struct module *module)
{
    ensure(module, PART_SYMBOLS, load_symbols);
    return module->mini_debug_problem ? module->mini_debug_problem->message : NULL;
}
