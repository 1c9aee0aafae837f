/*
 * Divides a window's samples among Pyroscope's series by their service and own labels, and bounds
 * how many series there are.
 *
 * A series holds a lease, which lasts for a while after its last sample. Samples whose labels can
 * get none go under their service's name alone, and failing that under OTHER_SERVICE, so each is in
 * exactly one series. Young processes get only half of the leases: short jobs without end cannot
 * then keep out a service that is started later.
 */
#pragma once

#include "format/base/clock.h"
#include "format/profile/service_labels.h"
#include "report/net/labels.h"

#define MAX_LABELLED_SERIES 256
#define MAX_NAMED_SERIES 64
#define MAX_PROGRAMS_SERIES 512
#define MAX_SERIES_LABELS 24 /* the server allows 30, with some of its own */
#define SERIES_LEASE (SECOND * 30 * 60)
#define YOUNG_PROCESS_AGE (60 * SECOND)
#define OTHER_SERVICE "other"

struct series {
    struct pyroscope_labels labels; /* beside those that all have */
    u32_vec samples;
};
typedef VEC(struct series) series_vec;

void series_vec_deinit(series_vec *all);

/* Zeroed, it holds none. */
struct series_leases {
    struct idmap of_programs, labelled, named; /* by a hash of the labels, when each ends */
    bool ran_out;
};

void series_leases_deinit(struct series_leases *leases);

/* Appends those that have samples. A label among `common` is left to that. */
void series_divide(struct series_leases *leases, uint64_t now, const struct profile *window,
                   const struct pyroscope_labels *common, series_vec *all);
