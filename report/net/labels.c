#include "report/net/labels.h"

#include <ctype.h>
#include <sys/random.h>
#include <sys/utsname.h>
#include <unistd.h>

#include "format/base/clock.h"
#include "format/base/text.h"

/* Of the user's. The server allows 30, with sprof's and some of its own. */
#define MAX_LABELS 20
#define MAX_NAME_LENGTH 1024
#define MAX_VALUE_LENGTH 2048

void pyroscope_labels_deinit(struct pyroscope_labels *labels)
{
    VEC_FOR (label, &labels->all) {
        free(label->name);
        free(label->value);
    }
    VEC_FREE(&labels->all);
}

bool pyroscope_labels_have(const struct pyroscope_labels *labels, const char *name)
{
    VEC_FOR (label, &labels->all)
        if (strcmp(label->name, name) == 0)
            return true;
    return false;
}

struct error *pyroscope_labels_add(struct pyroscope_labels *labels, const char *name,
                                   const char *value)
{
    bool is_valid = name[0] && !isdigit((unsigned char)name[0]) && !text_starts_with(name, "__");
    for (const char *at = name; *at; at++)
        is_valid &= isalnum((unsigned char)*at) || *at == '_' || *at == '.';
    if (!is_valid || strlen(name) > MAX_NAME_LENGTH)
        return error_new("'%.60s' is no label name: use letters, digits, _ and ., and begin with "
                         "neither a digit nor __",
                         name);
    AUTO_BUF struct buf repaired = {0};
    text_add_valid(&repaired, value);
    if (!*value || repaired.size > MAX_VALUE_LENGTH)
        return error_new("the label %s needs a value, of at most %d bytes", name, MAX_VALUE_LENGTH);
    if (pyroscope_labels_have(labels, name))
        return error_new("the label %s is given twice", name);
    if (labels->all.count == MAX_LABELS)
        return error_new("Pyroscope takes at most %d labels", MAX_LABELS);
    VEC_PUSH(&labels->all, {xstrdup(name), buf_take_text(&repaired)});
    return NULL;
}

char *pyroscope_label_name(const char *key)
{
    const bool needs_prefix = !isalpha((unsigned char)key[0]);
    char *name = xasprintf("%s%.255s", needs_prefix ? "label_" : "", key);
    for (char *at = name; *at; at++)
        if (!isascii(*at) || (!isalnum((unsigned char)*at) && *at != '.'))
            *at = '_';
    return name;
}

void pyroscope_labels_offer(struct pyroscope_labels *labels, const char *name, const char *value)
{
    struct buf repaired = {0};
    if (!*value || pyroscope_labels_have(labels, name))
        return;
    text_add_valid(&repaired, value);
    /* It is cut between characters. */
    while (repaired.size > MAX_VALUE_LENGTH)
        while ((repaired.bytes[--repaired.size] & 0xc0) == 0x80)
            continue;
    VEC_PUSH(&labels->all, {xstrdup(name), buf_take_text(&repaired)});
}

void pyroscope_labels_add_identity(struct pyroscope_labels *labels)
{
    struct utsname system;
    pyroscope_labels_offer(labels, "host", uname(&system) == 0 ? system.nodename : "");
    /* Containers may share both the host's name and the process's ID. */
    uint32_t chance;
    if (getrandom(&chance, sizeof chance, GRND_NONBLOCK) != sizeof chance)
        chance = (uint32_t)clock_now();
    AUTO_FREE char *instance = xasprintf("%d-%08x", getpid(), chance);
    pyroscope_labels_offer(labels, "instance", instance);
}
