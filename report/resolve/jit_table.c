#include "report/resolve/jit_table.h"

/* Most symbols are small. Large ones get large buckets, so that none fills thousands. */
static const unsigned bucket_shifts[] = {10, 20};
#define LARGE_SYMBOL (32 * KIB)

struct entry {
    uint32_t pid, index;
};
typedef VEC(struct entry) entry_vec;

static uint64_t bucket_key(uint32_t pid, size_t level, uint64_t bucket)
{
    return (bucket << 1 | level) ^ (uint64_t)pid << 40;
}

void jit_table_deinit(struct jit_table *table)
{
    IDMAP_FOR (slot, &table->buckets) {
        entry_vec *entries = slot->pointer;
        VEC_FREE(entries);
        free(entries);
    }
    idmap_deinit(&table->buckets);
    strtab_deinit(&table->names);
    VEC_FREE(&table->symbols);
}

void jit_table_add(struct jit_table *table, uint32_t pid, const struct symbol_event *symbol)
{
    if (!symbol->size || symbol->size > MAX_JIT_SYMBOL_SIZE)
        return;
    const size_t level = symbol->size > LARGE_SYMBOL;
    const uint64_t end = symbol->start + symbol->size;
    for (uint64_t bucket = symbol->start >> bucket_shifts[level];
         bucket <= (end - 1) >> bucket_shifts[level]; bucket++) {
        entry_vec *entries = idmap_get_pointer(&table->buckets, bucket_key(pid, level, bucket));
        if (!entries) {
            entries = NEW(entry_vec);
            idmap_put_pointer(&table->buckets, bucket_key(pid, level, bucket), entries);
        }
        VEC_PUSH(entries, {pid, (uint32_t)table->symbols.count});
    }
    VEC_PUSH(&table->symbols,
             {symbol->start, end, symbol->since, strtab_keep(&table->names, symbol->name), pid});
}

/* Of two from one moment, the one that was written later replaced the other. */
static bool is_better(const struct jit_symbol *a, const struct jit_symbol *b, uint64_t time)
{
    if (a->since == b->since)
        return a > b;
    if ((a->since <= time) != (b->since <= time))
        return a->since <= time;
    return (a->since > b->since) == (a->since <= time);
}

uint32_t jit_table_find(const struct jit_table *table, uint32_t pid, uint64_t address,
                        uint64_t time)
{
    const struct jit_symbol *best = NULL;
    for (size_t level = 0; level < ARRAY_SIZE(bucket_shifts); level++) {
        const entry_vec *entries = idmap_get_pointer(
            &table->buckets, bucket_key(pid, level, address >> bucket_shifts[level]));
        for (size_t i = 0; entries && i < entries->count; i++) {
            const struct jit_symbol *symbol = &table->symbols.items[entries->items[i].index];
            if (entries->items[i].pid == pid && address >= symbol->start && address < symbol->end &&
                (!best || is_better(symbol, best, time)))
                best = symbol;
        }
    }
    return best ? (uint32_t)(best - table->symbols.items) + 1 : 0;
}

void jit_table_prune(struct jit_table *table, const struct idmap *pids)
{
    struct jit_table old = *table;
    *table = (struct jit_table){0};
    for (uint32_t i = 0; i < old.symbols.count; i++) {
        const struct jit_symbol *symbol = &old.symbols.items[i];
        if (idmap_get(pids, symbol->pid) &&
            (jit_table_find(&old, symbol->pid, symbol->start, UINT64_MAX) == i + 1 ||
             jit_table_find(&old, symbol->pid, symbol->end - 1, UINT64_MAX) == i + 1))
            jit_table_add(table, symbol->pid,
                          &(struct symbol_event){symbol->start, symbol->end - symbol->start,
                                                 symbol->name, symbol->since});
    }
    jit_table_deinit(&old);
}
