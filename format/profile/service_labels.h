/* The labels that tell whose a sample is, in a profile of more than one service. */
#pragma once

#include "format/profile/profile.h"

#define SERVICE_LABEL "service_name"
#define KERNEL_SERVICE "kernel"

enum service_label {
    LABEL_OF_SERVICE,
    LABEL_OF_CGROUP,
    LABEL_OF_UNIT,
    LABEL_OF_CONTAINER,
    LABEL_OF_POD,
    SERVICE_LABEL_COUNT,
};

extern const char *const service_label_keys[SERVICE_LABEL_COUNT];

/* Gives each sample those that its process tells, and that it lacks. The profile must be timed. */
void profile_label_services(struct profile *profile);

/* The text that a set of attributes has for one of them, or "". */
const char *service_label_in(const struct profile *profile, uint32_t set, enum service_label label);
