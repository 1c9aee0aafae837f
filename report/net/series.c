#include "report/net/series.h"

#include "format/base/text.h"
#include "format/event/labels.h"
#include "format/profile/attributes.h"
#include "format/profile/cgroup_path.h"
#include "format/profile/values.h"

/* The samples that have one set of attributes. */
struct claim {
    uint32_t set;
    uint64_t rank; /* the dearest come first */
    bool has_old_process;
};

void series_vec_deinit(series_vec *all)
{
    VEC_FOR (series, all) {
        pyroscope_labels_deinit(&series->labels);
        VEC_FREE(&series->samples);
    }
    VEC_FREE(all);
}

void series_leases_deinit(struct series_leases *leases)
{
    idmap_deinit(&leases->of_programs);
    idmap_deinit(&leases->labelled);
    idmap_deinit(&leases->named);
}

static void drop_ended(struct idmap *leases, uint64_t now)
{
    CLEANUP(idmap_deinit) struct idmap old = *leases;
    *leases = (struct idmap){0};
    IDMAP_FOR (lease, &old)
        if (lease->number > now)
            idmap_put(leases, lease->key, lease->number);
}

static uint64_t hash_labels(const struct pyroscope_labels *labels)
{
    AUTO_BUF struct buf text = {0};
    VEC_FOR (label, &labels->all) {
        buf_add(&text, label->name, strlen(label->name) + 1);
        buf_add(&text, label->value, strlen(label->value) + 1);
    }
    return hash_bytes(buf_text(&text), text.size);
}

static bool take_lease(struct idmap *leases, size_t limit, const struct claim *claim,
                       const struct pyroscope_labels *labels, uint64_t now)
{
    const uint64_t key = hash_labels(labels);
    if (!idmap_get(leases, key) && leases->count >= (claim->has_old_process ? limit : limit / 2))
        return false;
    idmap_put(leases, key, now + SERIES_LEASE);
    return true;
}

static void add_own(struct pyroscope_labels *labels, const struct pyroscope_labels *common,
                    const char *name, const char *value)
{
    if (!pyroscope_labels_have(common, name))
        pyroscope_labels_offer(labels, name, value);
}

/* Without a lease for them, all of the program's labels have one value. */
static void add_programs_labels(struct series_leases *leases, uint64_t now,
                                const struct profile *window, const struct pyroscope_labels *common,
                                const struct claim *claim, struct pyroscope_labels *labels)
{
    const size_t first = labels->all.count;
    for (size_t i = 0; i < profile_attribute_count(window, claim->set); i++) {
        const struct profile_attribute item = profile_attribute_at(window, claim->set, i);
        const char *key = profile_text(window, item.key);
        if (!is_label(item.type, key))
            continue;
        AUTO_FREE char *name = pyroscope_label_name(key);
        if (common->all.count + labels->all.count < MAX_SERIES_LABELS)
            add_own(labels, common, name, profile_text(window, item.text));
        else
            leases->ran_out = true;
    }
    if (labels->all.count == first ||
        take_lease(&leases->of_programs, MAX_PROGRAMS_SERIES, claim, labels, now))
        return;
    leases->ran_out = true;
    for (size_t i = first; i < labels->all.count; i++) {
        free(labels->all.items[i].value);
        labels->all.items[i].value = xstrdup(OTHER_LABEL_VALUE);
    }
}

static struct pyroscope_labels choose_labels(struct series_leases *leases, uint64_t now,
                                             const struct profile *window,
                                             const struct pyroscope_labels *common,
                                             const struct claim *claim)
{
    struct pyroscope_labels labels = {0};
    for (enum service_label label = 0; label < SERVICE_LABEL_COUNT; label++)
        add_own(&labels, common, service_label_keys[label],
                service_label_in(window, claim->set, label));
    if (take_lease(&leases->labelled, MAX_LABELLED_SERIES, claim, &labels, now)) {
        add_programs_labels(leases, now, window, common, claim, &labels);
        return labels;
    }
    leases->ran_out = true;
    pyroscope_labels_deinit(&labels);
    const char *name = service_label_in(window, claim->set, LABEL_OF_SERVICE);
    const bool is_an_id = service_label_in(window, claim->set, LABEL_OF_CONTAINER)[0] &&
                          text_starts_with(name, CONTAINER_SERVICE "-");
    add_own(&labels, common, SERVICE_LABEL, is_an_id ? CONTAINER_SERVICE : name);
    if (take_lease(&leases->named, MAX_NAMED_SERIES, claim, &labels, now))
        return labels;
    pyroscope_labels_deinit(&labels);
    add_own(&labels, common, SERVICE_LABEL, OTHER_SERVICE);
    return labels;
}

static bool is_old(const struct profile *window, size_t sample)
{
    const struct profile_thread *thread =
        &window->threads.items[window->samples.items[sample].thread];
    const struct profile_process *process = &window->processes.items[thread->process];
    return process->birth && excess(process->end, process->birth) >= YOUNG_PROCESS_AGE;
}

void series_divide(struct series_leases *leases, uint64_t now, const struct profile *window,
                   const struct pyroscope_labels *common, series_vec *all)
{
    drop_ended(&leases->of_programs, now);
    drop_ended(&leases->labelled, now);
    drop_ended(&leases->named, now);
    AUTO_VEC VEC(struct claim) claims = {0};
    VEC_EXTEND_TO(&claims, window->attribute_sets.count);
    const size_t count = profile_count_value(window);
    for (size_t i = 0; i < window->samples.count; i++) {
        struct claim *claim = &claims.items[profile_attributes_of(window, i)];
        claim->set = profile_attributes_of(window, i);
        claim->rank =
            (claim->rank ? claim->rank : UINT64_MAX) - (uint64_t)profile_values(window, i)[count];
        claim->has_old_process |= is_old(window, i);
    }
    VEC_SORT_BY(&claims, rank);

    CLEANUP(idmap_deinit) struct idmap by_labels = {0}; /* a series' number, from 1 */
    AUTO_FREE size_t *by_set = NEW_ARRAY(size_t, claims.count);
    VEC_FOR (claim, &claims) {
        if (!claim->rank)
            continue;
        struct pyroscope_labels labels = choose_labels(leases, now, window, common, claim);
        const uint64_t key = hash_labels(&labels);
        if (idmap_get(&by_labels, key)) {
            pyroscope_labels_deinit(&labels);
        } else {
            VEC_PUSH(all, {.labels = labels});
            idmap_put(&by_labels, key, all->count);
        }
        by_set[claim->set] = idmap_get(&by_labels, key) - 1;
    }
    for (uint32_t i = 0; i < window->samples.count; i++)
        VEC_PUSH(&all->items[by_set[profile_attributes_of(window, i)]].samples, i);
}
