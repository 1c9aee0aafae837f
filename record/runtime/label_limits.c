#include "record/runtime/label_limits.h"

#include "format/base/clock.h"
#include "format/base/strtab.h"

#define VALUE_LIFETIME (3600 * SECOND)
#define SWEEP_INTERVAL (60 * SECOND)

/* No real key has this hash, so that all beyond the limit share one entry. */
#define SURPLUS_KEYS 0

struct known_key {
    struct idmap values; /* by hash, when each was last seen */
    uint64_t next_sweep;
    bool was_full;
};

enum admission {
    ADMITTED,
    VALUE_REFUSED,
    KEY_REFUSED,
};

void label_limits_deinit(struct label_limits *limits)
{
    IDMAP_FOR (entry, &limits->keys) {
        struct known_key *key = entry->pointer;
        idmap_deinit(&key->values);
        free(key);
    }
    idmap_deinit(&limits->keys);
}

static void forget_old_values(struct known_key *key, uint64_t time)
{
    CLEANUP(idmap_deinit) struct idmap old = key->values;
    key->values = (struct idmap){0};
    IDMAP_FOR (value, &old)
        if (excess(time, value->number) < VALUE_LIFETIME)
            idmap_put(&key->values, value->key, value->number);
    key->next_sweep = time + SWEEP_INTERVAL;
}

static enum admission admit(struct label_limits *limits, uint64_t key_hash, uint64_t value_hash,
                            uint64_t time, bool *is_news)
{
    if (limits->keys.count >= MAX_LABEL_KEYS && !idmap_get(&limits->keys, key_hash))
        key_hash = SURPLUS_KEYS;
    if (!idmap_get(&limits->keys, key_hash))
        idmap_put_pointer(&limits->keys, key_hash, NEW(struct known_key));
    struct known_key *key = idmap_get_pointer(&limits->keys, key_hash);
    if (key->values.count == MAX_LABEL_VALUES && time >= key->next_sweep)
        forget_old_values(key, time);
    if (key_hash != SURPLUS_KEYS &&
        (key->values.count < MAX_LABEL_VALUES || idmap_get(&key->values, value_hash))) {
        idmap_put(&key->values, value_hash, time | 1);
        return ADMITTED;
    }
    *is_news = !key->was_full;
    key->was_full = true;
    return key_hash == SURPLUS_KEYS ? KEY_REFUSED : VALUE_REFUSED;
}

static void tell(struct event_sink *sink, uint64_t time, enum admission admission, const char *key)
{
    error_destroy(
        admission == KEY_REFUSED
            ? event_send_note(sink, time,
                              "labels have more than %d keys, so the later ones are left out",
                              MAX_LABEL_KEYS)
            : event_send_note(sink, time,
                              "the label '%.60s' has more than %d values, so the later ones "
                              "are " OTHER_LABEL_VALUE,
                              key, MAX_LABEL_VALUES));
}

void label_limits_admit(struct label_limits *limits, struct cursor pairs, uint64_t time,
                        struct event_sink *sink, struct attribute_list *list)
{
    while (pairs.left) {
        const char *key = (const char *)pairs.at, *value = key + strlen(key) + 1;
        cursor_take(&pairs, strlen(key) + strlen(value) + 2);
        if (!*key || !*value)
            continue;
        bool is_news = false;
        pthread_mutex_lock(&limits->lock);
        const enum admission admission =
            admit(limits, hash_text(key) | 1, hash_text(value), time, &is_news);
        pthread_mutex_unlock(&limits->lock);
        if (is_news)
            tell(sink, time, admission, key);
        AUTO_FREE char *renamed = is_reserved_key(key) ? xasprintf("label_%s", key) : NULL;
        if (admission != KEY_REFUSED)
            attribute_list_add(
                list, (struct attribute){ATTRIBUTE_TEXT, renamed ? renamed : key,
                                         admission == ADMITTED ? value : OTHER_LABEL_VALUE, 0});
    }
}
