#include "report/load/perf_host.h"

#include <sys/utsname.h>
#include <unistd.h>

#include "format/base/clock.h"
#include "format/base/file.h"
#include "format/base/text.h"
#include "format/perf/jit_files.h"
#include "symbol/find/locate.h"
#include "symbol/module/module.h"

#define PERF_KERNEL_PATH "[kernel.kallsyms]"
#define MAX_LIST_SIZE (512 * MIB)

void perf_host_init(struct perf_host *host, struct perf_header *header, const struct input *input,
                    const char *sysroot, struct event_sink *sink)
{
    struct stat status;
    *host = (struct perf_host){
        .header = header,
        .sink = sink,
        .sysroot = sysroot,
        .pool = pool_create(1),
        .written_at = input->size && fstat(input->fd, &status) == 0 ? file_mtime(&status) : 0};
}

void perf_host_deinit(struct perf_host *host)
{
    pool_destroy(host->pool);
    kallsyms_deinit(&host->kernel_symbols);
    idmap_deinit(&host->jit_pids);
    idmap_deinit(&host->kernel_addresses);
    free(host->landmark);
}

static bool read_cached(const struct build_id *id, const char *name, struct buf *out)
{
    struct stat status;
    AUTO_FREE char *path = perf_cache_path(id, name);
    return path && file_read_regular(path, MAX_LIST_SIZE, &status, out);
}

static bool has_this_cpu(const struct perf_host *host)
{
    const struct perf_header *header = host->header;
    return header->streams.count && header->streams.items[0].layout.arch == arch_native();
}

static bool has_this_kernel(const struct perf_host *host)
{
    struct utsname system;
    return has_this_cpu(host) &&
           (!host->header->kernel_release ||
            (uname(&system) == 0 && strcmp(system.release, host->header->kernel_release) == 0));
}

/* Where a file of the recorded machine is here, for the caller to free. NULL if it cannot be. */
static char *local_path(const struct perf_host *host, const char *path)
{
    AUTO_FREE char *in_sysroot = host->sysroot ? xasprintf("%s%s", host->sysroot, path) : NULL;
    return in_sysroot && access(in_sysroot, F_OK) == 0 ? TAKE(in_sysroot)
           : has_this_cpu(host)                        ? xstrdup(path)
                                                       : NULL;
}

static struct error *send_vdso(struct perf_host *host, const struct build_id *id)
{
    AUTO_BUF struct buf cached = {0};
    host->vdso_sought = true;
    const struct cursor image = read_cached(id, "vdso", &cached)
                                    ? cursor_over(cached.bytes, cached.size)
                                : has_this_kernel(host) ? own_vdso()
                                                        : (struct cursor){0};
    return image.left ? event_send(host->sink, &(struct event){.kind = EVENT_VDSO,
                                                               .vdso = {image.at, image.left}})
                      : NULL;
}

struct symbol_sender {
    struct jit_symbol_sink sink;
    struct event_sink *consumer;
    uint32_t pid;
    struct error *error;
};

static void send_jit_symbol(struct jit_symbol_sink *sink, const struct symbol_event *symbol)
{
    struct symbol_sender *sender = CONTAINER_OF(sink, struct symbol_sender, sink);
    if (!sender->error && symbol->size <= MIN(MAX_JIT_SYMBOL_SIZE, UINT64_MAX - symbol->start))
        sender->error = event_send(
            sender->consumer,
            &(struct event){.kind = EVENT_JIT_SYMBOL, .pid = sender->pid, .symbol = *symbol});
}

/* Anyone can write in /tmp, so only the reader's own map or root's is believed. */
static struct error *send_jit_symbols(struct perf_host *host, uint32_t pid)
{
    struct stat status;
    AUTO_BUF struct buf text = {0};
    AUTO_FREE char *name = xasprintf("/tmp/perf-%u.map", pid);
    AUTO_FREE char *path = local_path(host, name);
    struct symbol_sender sender = {{send_jit_symbol}, host->sink, pid, NULL};
    idmap_put(&host->jit_pids, pid, true);
    if (path && file_read_regular(path, MAX_LIST_SIZE, &status, &text) &&
        (status.st_uid == geteuid() || status.st_uid == 0))
        perf_map_parse(cursor_over(text.bytes, text.size), &sender.sink);
    return sender.error;
}

/* Without a build ID, a file is believed if nothing shows that it has been replaced since. */
static void identify_by_file(const struct perf_host *host, struct map_event *map)
{
    struct stat status;
    AUTO_FREE char *path = local_path(host, map->path);
    if (!path || stat(path, &status) ||
        (host->written_at && file_mtime(&status) > host->written_at))
        return;
    struct elf_file *file = NULL;
    const bool is_copy = strcmp(path, map->path) != 0; /* and so was made at any time */
    if (is_copy || status.st_ino == map->inode ||
        (uint64_t)status.st_ctime < host->written_at / SECOND)
        error_destroy(elf_file_open(path, &file));
    if (file)
        map->identity = file->identity;
    elf_file_destroy(file);
}

/* JITs that may not have writable code map a nameless file twice. */
static bool is_jit_memory(const struct map_event *map, bool is_shared)
{
    return !mapped_path_is_file(map->path) ||
           (!map->identity.build_id.size &&
            (text_starts_with(map->path, "/memfd:") ||
             (is_shared && text_ends_with(map->path, " (deleted)"))));
}

struct error *perf_host_send_mapping(struct perf_host *host, const struct ring_record *record)
{
    struct event event = record->event;
    struct map_event *map = &event.map;
    const bool is_kernel_image = record->in_kernel && text_starts_with(map->path, PERF_KERNEL_PATH);
    if (!map->identity.build_id.size)
        map->identity.build_id =
            perf_header_build_id(host->header, is_kernel_image ? PERF_KERNEL_PATH : map->path);
    if (is_kernel_image && !host->landmark) {
        host->landmark = xstrdup(map->path + strlen(PERF_KERNEL_PATH));
        host->landmark_address = map->file_offset;
        host->kernel_id = map->identity.build_id;
    }
    if (record->in_kernel || map->end <= map->start)
        return NULL;
    if (strcmp(map->path, VDSO_PATH) == 0) {
        if (!host->vdso_sought)
            TRY(send_vdso(host, &map->identity.build_id));
    } else if (is_jit_memory(map, record->is_shared_mapping)) {
        map->path = "";
        if (map->start < INT64_MAX && !idmap_get(&host->jit_pids, event.pid))
            TRY(send_jit_symbols(host, event.pid));
    } else if (!map->identity.build_id.size) {
        identify_by_file(host, map);
    }
    return event_send(host->sink, &event);
}

static void load_running_kernel(struct job *job)
{
    kallsyms_load(&CONTAINER_OF(job, struct perf_host, load_job)->kernel_symbols);
}

void perf_host_notice(struct perf_host *host, const struct address_chain *kernel_chain)
{
    if (kernel_chain->count && !host->kernel_addresses.count && has_this_kernel(host)) {
        host->load_job.run = load_running_kernel;
        pool_submit(host->pool, &host->load_job);
    }
    for (size_t i = 0; i < kernel_chain->count; i++)
        idmap_put(&host->kernel_addresses, address_chain_lookup_address(kernel_chain, i), true);
}

/* Returns how far the list's addresses are from the recording's: each boot moves the kernel. */
static uint64_t load_kernel_symbols(struct perf_host *host)
{
    struct kallsyms *list = &host->kernel_symbols;
    struct kernel_symbol symbol;
    pool_wait(host->pool);
    if (kallsyms_find(list, host->landmark_address, &symbol) &&
        symbol.start == host->landmark_address)
        return 0;
    kallsyms_deinit(list);
    *list = (struct kallsyms){0};
    struct buf *text = &list->fresh;
    AUTO_FREE char *ending = xasprintf(" %s\n", host->landmark);
    const char *found =
        read_cached(&host->kernel_id, "kallsyms", text) ? strstr(buf_text(text), ending) : NULL;
    while (found && found > buf_text(text) && found[-1] != '\n')
        found--;
    const uint64_t address = found ? strtoull(found, NULL, 16) : 0;
    if (address)
        kallsyms_parse(list);
    return address - host->landmark_address;
}

struct error *perf_host_send_kernel_symbols(struct perf_host *host)
{
    if (!host->kernel_addresses.count || !host->landmark_address)
        return NULL;
    const uint64_t shift = load_kernel_symbols(host);
    IDMAP_FOR (entry, &host->kernel_addresses) {
        struct kernel_symbol symbol;
        if (kallsyms_find(&host->kernel_symbols, entry->key + shift, &symbol))
            TRY(event_send(host->sink,
                           &(struct event){.kind = EVENT_KERNEL_SYMBOL,
                                           .symbol = {symbol.start - shift,
                                                      symbol.end - symbol.start, symbol.name, 0}}));
    }
    return NULL;
}
