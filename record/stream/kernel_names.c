#include "record/stream/kernel_names.h"

#include "format/base/idmap.h"
#include "format/base/pool.h"
#include "symbol/kallsyms.h"

/* BPF programs and modules come and go, at ever new addresses. */
#define MAX_SEEN_ADDRESSES 65536

struct kernel_names {
    struct pool *pool;
    struct job load;
    bool loaded;
    struct kallsyms symbols;
    struct idmap seen_addresses, sent_symbols;
    u64_vec wanted;
};

static void load(struct job *job)
{
    struct kernel_names *names = CONTAINER_OF(job, struct kernel_names, load);
    kallsyms_load(&names->symbols);
    __atomic_store_n(&names->loaded, true, __ATOMIC_RELEASE);
}

struct kernel_names *kernel_names_create(void)
{
    struct kernel_names *names = NEW(struct kernel_names);
    names->pool = pool_create(1);
    names->load.run = load;
    return names;
}

void kernel_names_destroy(struct kernel_names *names)
{
    if (!names)
        return;
    pool_destroy(names->pool);
    kallsyms_deinit(&names->symbols);
    idmap_deinit(&names->seen_addresses);
    idmap_deinit(&names->sent_symbols);
    VEC_FREE(&names->wanted);
    free(names);
}

void kernel_names_want(struct kernel_names *names, const struct address_chain *chain)
{
    if (chain->count && !names->seen_addresses.count)
        pool_submit(names->pool, &names->load);
    for (size_t i = 0; i < chain->count; i++) {
        const uint64_t address = address_chain_lookup_address(chain, i);
        if (!idmap_get(&names->seen_addresses, address)) {
            if (names->seen_addresses.count == MAX_SEEN_ADDRESSES)
                idmap_clear(&names->seen_addresses);
            idmap_put(&names->seen_addresses, address, true);
            VEC_PUSH(&names->wanted, address);
        }
    }
}

struct error *kernel_names_send(struct kernel_names *names, uint64_t time, bool wait,
                                struct event_sink *sink)
{
    if (wait)
        pool_wait(names->pool);
    if (!__atomic_load_n(&names->loaded, __ATOMIC_ACQUIRE))
        return NULL;
    while (names->wanted.count) {
        struct kernel_symbol symbol;
        if (!kallsyms_find(&names->symbols, names->wanted.items[--names->wanted.count], &symbol) ||
            idmap_get(&names->sent_symbols, symbol.start))
            continue;
        idmap_put(&names->sent_symbols, symbol.start, true);
        const struct event event = {
            .kind = EVENT_KERNEL_SYMBOL,
            .time = time,
            .symbol = {symbol.start, symbol.end - symbol.start, symbol.name, 0},
        };
        TRY(event_send(sink, &event));
    }
    return NULL;
}
