/*
 * Finds on this machine what a recording of sprof's would hold, and a perf.data does not: which
 * build each file was, the vDSO, and the names of kernel and JIT code.
 */
#pragma once

#include "format/base/pool.h"
#include "format/perf/data_header.h"
#include "symbol/kallsyms.h"

struct perf_host {
    struct perf_header *header;
    struct event_sink *sink;
    const char *sysroot; /* may be NULL */
    uint64_t written_at; /* the file's time, or 0 for a pipe */
    bool vdso_sought;
    struct idmap jit_pids, kernel_addresses;
    /* A symbol of the kernel, and where it lay. */
    char *landmark;
    uint64_t landmark_address;
    struct build_id kernel_id;
    /* The running kernel's symbols load while the samples are read. */
    struct pool *pool;
    struct job load_job;
    struct kallsyms kernel_symbols;
};

void perf_host_init(struct perf_host *host, struct perf_header *header, const struct input *input,
                    const char *sysroot, struct event_sink *sink);
void perf_host_deinit(struct perf_host *host);

MUST_CHECK struct error *perf_host_send_mapping(struct perf_host *host,
                                                const struct ring_record *record);

void perf_host_notice(struct perf_host *host, const struct address_chain *kernel_chain);
MUST_CHECK struct error *perf_host_send_kernel_symbols(struct perf_host *host);
