#include "report/query/owners/labels.h"

#include <inttypes.h>

#include "format/base/text.h"
#include "format/event/labels.h"
#include "format/event/wait_keys.h"
#include "format/profile/attributes.h"
#include "format/profile/values.h"

#define MAX_LISTED 40

static void add_value(struct buf *out, const struct profile *profile, struct profile_attribute item)
{
    if (item.type == ATTRIBUTE_NUMBER)
        buf_printf(out, "%" PRId64, item.number);
    else
        buf_add_text(out, profile_text(profile, item.text));
}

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
        add_value(&title, profile, item);
    }
    if (is_wait && !title.size)
        return xstrdup("[a CPU, or not known]");
    if (!title.size && profile_find_attribute(profile, set, LATE_LABELS_KEY))
        return xasprintf("[%s not read in time]", key);
    return title.size ? xstrdup(buf_text(&title)) : xasprintf("[no %s]", key);
}

static int compare_texts(const void *a, const void *b, void *context __attribute__((unused)))
{
    return strcmp(*(const char *const *)a, *(const char *const *)b);
}

/* In order, and as many as make a message. For the caller to free. */
static char *listing_of(const struct strtab *texts)
{
    AUTO_VEC text_vec all = {0};
    for (uint32_t i = 1; i < strtab_count(texts); i++)
        VEC_PUSH(&all, strtab_text(texts, i));
    VEC_SORT(&all, compare_texts, NULL);
    struct buf list = {0};
    for (size_t i = 0; i < MIN(all.count, (size_t)MAX_LISTED); i++) {
        buf_add_text(&list, i ? ", " : "");
        text_add_printable(&list, all.items[i]);
    }
    buf_add_text(&list, all.count > MAX_LISTED ? " and more" : "");
    return buf_take_text(&list);
}

struct error *label_check(const struct profile *profile, const char *key)
{
    CLEANUP(strtab_deinit) struct strtab keys = {0};
    VEC_FOR (item, &profile->attributes)
        strtab_intern(&keys, profile_text(profile, item->key));
    if (!profile->samples.count || strtab_find(&keys, key))
        return NULL;
    if (strcmp(key, WAIT_KEY) == 0)
        return error_new("the profile does not say what was waited on: record with --wall");
    if (strtab_count(&keys) == 1)
        return error_new("no sample has the label '%s', or any other", key);
    AUTO_FREE char *list = listing_of(&keys);
    return error_new("no sample has the label '%s'; they have %s", key, list);
}

struct error *label_choice_check(const char *choice)
{
    return *choice != '=' && strchr(choice, '=') ? NULL
                                                 : error_new("a label is chosen as KEY=VALUE");
}

static char *key_in(const char *choice)
{
    return xstrndup(choice, strcspn(choice, "="));
}

static bool set_has(const struct profile *profile, uint32_t set, const char *key,
                    const char *wanted)
{
    if (!*wanted)
        return !profile_find_attribute(profile, set, key) &&
               !profile_find_attribute(profile, set, LATE_LABELS_KEY);
    AUTO_BUF struct buf value = {0};
    for (size_t i = 0; i < profile_attribute_count(profile, set); i++) {
        const struct profile_attribute item = profile_attribute_at(profile, set, i);
        value.size = 0;
        add_value(&value, profile, item);
        if (strcmp(profile_text(profile, item.key), key) == 0 &&
            strcmp(buf_text(&value), wanted) == 0)
            return true;
    }
    return false;
}

bool labels_choose(const struct profile *profile, uint32_t set, const text_vec *choices)
{
    VEC_FOR (choice, choices) {
        AUTO_FREE char *key = key_in(*choice);
        const size_t prefix_size = strlen(key) + 1;
        bool has_one = false;
        VEC_FOR (other, choices)
            has_one |= strncmp(*other, *choice, prefix_size) == 0 &&
                       set_has(profile, set, key, *other + prefix_size);
        if (!has_one)
            return false;
    }
    return true;
}

struct error *label_choice_find(const struct profile *profile, const char *choice)
{
    AUTO_FREE char *key = key_in(choice);
    const char *wanted = choice + strlen(key) + 1;
    TRY(label_check(profile, key));
    CLEANUP(strtab_deinit) struct strtab values = {0};
    AUTO_BUF struct buf value = {0};
    VEC_FOR (item, &profile->attributes) {
        value.size = 0;
        add_value(&value, profile, *item);
        if (strcmp(profile_text(profile, item->key), key) == 0)
            strtab_intern(&values, buf_text(&value));
    }
    if (!*wanted || !profile->samples.count || strtab_find(&values, wanted))
        return NULL;
    AUTO_FREE char *list = listing_of(&values);
    return error_new("no sample has the label '%s'; its values are %s", choice, list);
}

char *label_example(const struct profile *profile)
{
    VEC_FOR (item, &profile->attributes) {
        const char *key = profile_text(profile, item->key);
        if (is_label(item->type, key))
            return xasprintf("%s=%s", key, profile_text(profile, item->text));
    }
    return xstrdup("");
}

int64_t late_labels_total(const struct profile *profile, size_t value)
{
    int64_t total = 0;
    for (size_t i = 0; i < profile->sample_attributes.count; i++)
        if (profile_find_attribute(profile, profile_attributes_of(profile, i), LATE_LABELS_KEY))
            total = value_add(total, profile_values(profile, i)[value]);
    return total;
}
