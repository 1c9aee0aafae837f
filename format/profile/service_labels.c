#include "format/profile/service_labels.h"

#include "format/profile/attributes.h"
#include "format/profile/cgroup_path.h"

#define KTHREADD_PID 2

const char *const service_label_keys[SERVICE_LABEL_COUNT] = {
    [LABEL_OF_SERVICE] = SERVICE_LABEL, [LABEL_OF_CGROUP] = "cgroup", [LABEL_OF_UNIT] = "unit",
    [LABEL_OF_CONTAINER] = "container", [LABEL_OF_POD] = "pod",
};

const char *service_label_in(const struct profile *profile, uint32_t set, enum service_label label)
{
    for (size_t i = 0; i < profile_attribute_count(profile, set); i++) {
        const struct profile_attribute item = profile_attribute_at(profile, set, i);
        if (item.type == ATTRIBUTE_TEXT &&
            strcmp(profile_text(profile, item.key), service_label_keys[label]) == 0)
            return profile_text(profile, item.text);
    }
    return "";
}

/* In a PID namespace that ID is anyone's, and kthreadd also starts programs. So the stack tells. */
static bool is_of_kernel_thread(const struct profile *profile,
                                const struct profile_process *process, uint32_t stack)
{
    if (process->pid != KTHREADD_PID && process->parent_pid != KTHREADD_PID)
        return false;
    while (profile->stacks.items[stack].parent)
        stack = profile->stacks.items[stack].parent;
    const uint32_t module = profile->locations.items[profile->stacks.items[stack].location].module;
    return strcmp(profile_text(profile, profile->modules.items[module].path), KERNEL_MODULE) == 0;
}

static uint32_t with_labels(struct profile *profile, uint32_t set,
                            const struct profile_process *process, bool is_kernels)
{
    const char *cgroup = profile_text(profile, process->cgroup);
    const struct cgroup_owner owner = cgroup_owner_of(cgroup);
    const char *const texts[SERVICE_LABEL_COUNT] = {
        [LABEL_OF_SERVICE] = owner.service[0] ? owner.service
                             : is_kernels     ? KERNEL_SERVICE
                             : process->name  ? profile_text(profile, process->name)
                                              : "unknown",
        [LABEL_OF_CGROUP] = cgroup,
        [LABEL_OF_UNIT] = owner.unit,
        [LABEL_OF_CONTAINER] = owner.container,
        [LABEL_OF_POD] = owner.pod,
    };
    AUTO_VEC profile_attribute_vec items = {0};
    for (size_t i = 0; i < profile_attribute_count(profile, set); i++)
        VEC_PUSH(&items, profile_attribute_at(profile, set, i));
    for (enum service_label label = 0; label < SERVICE_LABEL_COUNT; label++)
        if (texts[label][0] && !service_label_in(profile, set, label)[0]) {
            const uint32_t key = profile_string(profile, service_label_keys[label]);
            VEC_PUSH(&items, {ATTRIBUTE_TEXT, key, profile_string(profile, texts[label]), 0});
        }
    return profile_attribute_set(profile, &items);
}

void profile_label_services(struct profile *profile)
{
    /* By process and set, for its samples in user space and for those of a kernel thread. */
    struct idmap labelled[2] = {0};
    VEC_EXTEND_TO(&profile->sample_attributes, profile->samples.count);
    for (size_t i = 0; i < profile->samples.count; i++) {
        const struct sample_place *sample = &profile->samples.items[i];
        const uint32_t entry = profile->threads.items[sample->thread].process;
        const struct profile_process *process = &profile->processes.items[entry];
        const bool is_kernels = is_of_kernel_thread(profile, process, sample->stack);
        uint32_t *set = &profile->sample_attributes.items[i];
        const uint64_t key = idmap_pair(entry, *set);
        if (!idmap_get(&labelled[is_kernels], key))
            idmap_put(&labelled[is_kernels], key, with_labels(profile, *set, process, is_kernels));
        *set = (uint32_t)idmap_get(&labelled[is_kernels], key);
    }
    for (size_t i = 0; i < ARRAY_SIZE(labelled); i++)
        idmap_deinit(&labelled[i]);
}
