#include "report/query/owners/labels.h"

#include <inttypes.h>

#include "format/base/text.h"
#include "format/event/wait_keys.h"
#include "format/profile/attributes.h"

#define MAX_LISTED_KEYS 40

char *label_title(const struct profile *profile, uint32_t set, const char *key)
{
    const bool is_wait = strcmp(key, WAIT_KEY) == 0;
    AUTO_BUF struct buf title = {0};
    for (size_t i = 0; i < profile_attribute_count(profile, set); i++) {
        const struct profile_attribute item = profile_attribute_at(profile, set, i);
        if (strcmp(profile_text(profile, item.key), key) != 0)
            continue;
        if (title.size) /* pprof lets a key have several values */
            buf_add_byte(&title, ',');
        else if (!is_wait)
            buf_printf(&title, "%s=", key);
        if (item.type == ATTRIBUTE_NUMBER)
            buf_printf(&title, "%" PRId64, item.number);
        else
            buf_add_text(&title, profile_text(profile, item.text));
    }
    if (is_wait && !title.size)
        return xstrdup("[a CPU, or not known]");
    return title.size ? xstrdup(buf_text(&title)) : xasprintf("[no %s]", key);
}

static int compare_texts(const void *a, const void *b, void *context __attribute__((unused)))
{
    return strcmp(*(const char *const *)a, *(const char *const *)b);
}

struct error *label_check(const struct profile *profile, const char *key)
{
    AUTO_FREE bool *is_listed = NEW_ARRAY(bool, strtab_count(&profile->strings));
    AUTO_VEC text_vec keys = {0};
    VEC_FOR (item, &profile->attributes) {
        if (!is_listed[item->key])
            VEC_PUSH(&keys, profile_text(profile, item->key));
        is_listed[item->key] = true;
    }
    if (!profile->samples.count || text_is_among(key, keys.items, keys.count))
        return NULL;
    if (strcmp(key, WAIT_KEY) == 0)
        return error_new("the profile does not say what was waited on: record with --wall");
    if (!keys.count)
        return error_new("no sample has the label '%s', or any other", key);
    VEC_SORT(&keys, compare_texts, NULL);
    AUTO_BUF struct buf list = {0};
    for (size_t i = 0; i < MIN(keys.count, (size_t)MAX_LISTED_KEYS); i++) {
        buf_add_text(&list, i ? ", " : "");
        text_add_printable(&list, keys.items[i]);
    }
    return error_new("no sample has the label '%s'; they have %s%s", key, buf_text(&list),
                     keys.count > MAX_LISTED_KEYS ? " and more" : "");
}
