#include "format/profile/events.h"

#include <ctype.h>

#include "format/base/text.h"
#include "format/event/event.h"
#include "format/profile/heap.h"

bool profile_has_several_events(const struct profile *profile)
{
    for (size_t value = 0; value < profile->value_count; value++)
        if (profile_is_further_event(profile, value))
            return true;
    return false;
}

struct event_pace profile_pace_of(const struct profile *profile, size_t value)
{
    const struct value_type *type = &profile->value_types[value];
    if (profile_is_further_event(profile, value))
        return (struct event_pace){profile_text(profile, type->name), type->frequency,
                                   type->frequency ? 0 : type->period};
    const struct profile_origin *origin = &profile->origin;
    /* Of another tool's first event, the profile's period is only a mean. */
    const bool has_period = !origin->frequency && !(origin->flags & RECORDED_ELSEWHERE);
    return (struct event_pace){profile_text(profile, origin->event_name), origin->frequency,
                               has_period ? profile->period : type->period};
}

bool event_has_name(const char *event, const char *name)
{
    const size_t length = strlen(name);
    for (const char *at = event; length && (at = strstr(at, name)); at++)
        if ((at == event || at[-1] == '/') && strchr(":/,@", at[length]))
            return true;
    return false;
}

bool profile_find_event(const struct profile *profile, const char *name, size_t *value)
{
    if (profile_find_value(profile, name, value) || profile_find_heap_value(profile, name, value))
        return true;
    size_t matches = 0, found = NO_VALUE;
    for (size_t i = 0; i < profile->value_count; i++) {
        if (profile_value_is_event(profile, i) &&
            event_has_name(profile_pace_of(profile, i).name, name)) {
            matches++;
            found = i;
        }
    }
    *value = matches == 1 ? found : *value;
    return matches == 1;
}

uint64_t profile_samples_of(const struct profile *profile, size_t value)
{
    const int64_t period = profile_period_of(profile, value);
    return (uint64_t)MAX(value_add(profile_total(profile, value), period / 2) / period, 0);
}

void profile_drop_event(struct profile *profile, size_t value)
{
    static const enum quality_figure sums[] = {[PER_EVENT_SAMPLES] = QUALITY_SAMPLES,
                                               [PER_EVENT_PERIODS] = QUALITY_PERIODS,
                                               [PER_EVENT_GUESSED] = QUALITY_GUESSED,
                                               [PER_EVENT_JOINED] = QUALITY_JOINED,
                                               [PER_EVENT_SCRIPT_LATE] = QUALITY_SCRIPT_LATE};
    struct quality *quality = &profile->quality;
    for (size_t i = 0; i < ARRAY_SIZE(sums); i++)
        quality->figures[sums[i]] = excess(quality->figures[sums[i]], quality->events[value][i]);
    profile_drop_value(profile, value);
}

/* "cpu_core/cpu-cycles,period=9/uP" is "cpu_cycles" on "cpu_core", in the mode 'u'. */
struct event_words {
    char core[32], what[48];
    unsigned modes;
};

static void add_word(char *text, size_t size, const char *word)
{
    size_t length = strlen(text);
    if (length && length + 1 < size)
        text[length++] = '.';
    for (; *word && length + 1 < size; word++)
        text[length++] = (char)(*word == '-' ? '_' : tolower((unsigned char)*word));
    text[length] = '\0';
}

static struct event_words words_of(const char *name)
{
    struct event_words words = {0};
    AUTO_FREE char *copy = xstrdup(name);
    char *rest = strstr(copy, "::"); /* libpfm4 may put a model first */
    rest = rest ? rest + 2 : copy;
    /* "cycles/period=9/" names no core, and "cpu" is the only one where it is not hybrid. */
    const char *slash = strchr(rest, '/');
    if (slash && strcspn(slash + 1, "=") >= strcspn(slash + 1, ",/")) {
        const char *core = strsep(&rest, "/");
        add_word(words.core, sizeof words.core, text_starts_with(core, "cpu_") ? core : "");
    }
    for (const char *word; (word = strsep(&rest, ":/,"));) {
        if (!word[strspn(word, "ukhpPSDWeb")])
            words.modes |= (strchr(word, 'u') ? 1 : 0) | (strchr(word, 'k') ? 2 : 0);
        else if (!strchr(word, '='))
            add_word(words.what, sizeof words.what, word);
    }
    words.modes = words.modes ? words.modes : 3;
    return words;
}

struct ipc_values profile_ipc_values(const struct profile *profile)
{
    static const char *const instructions[] = {
        "instructions",         "inst_retired",
        "inst_retired.any",     "inst_retired.any_p",
        "instruction_retired",  "instructions_retired",
        "retired_instructions", "perf_count_hw_instructions"};
    static const char *const cycles[] = {"cycles",
                                         "cpu_cycles",
                                         "cpu_clk_unhalted.thread",
                                         "cpu_clk_unhalted.thread_p",
                                         "unhalted_core_cycles",
                                         "cycles_not_in_halt",
                                         "perf_count_hw_cpu_cycles"};
    struct event_words words[MAX_VALUE_TYPES];
    for (size_t i = 0; i < profile->value_count; i++)
        words[i] = words_of(profile_value_is_event(profile, i)
                                ? profile_text(profile, profile->value_types[i].name)
                                : "");
    for (size_t i = 0; i < profile->value_count; i++) {
        if (!text_is_among(words[i].what, instructions, ARRAY_SIZE(instructions)))
            continue;
        for (size_t j = 0; j < profile->value_count; j++)
            if (text_is_among(words[j].what, cycles, ARRAY_SIZE(cycles)) &&
                words[i].modes == words[j].modes && strcmp(words[i].core, words[j].core) == 0)
                return (struct ipc_values){i, j};
    }
    return (struct ipc_values){NO_VALUE, NO_VALUE};
}
