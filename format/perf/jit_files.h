/* The two formats in which JITs list their code. Both are read as they grow. */
#pragma once

#include "format/base/cursor.h"
#include "format/base/idmap.h"
#include "format/base/strtab.h"
#include "format/event/event.h"

/* Embed this in the consumer. `symbol->since` is 0 where the format has no times. */
struct jit_symbol_sink {
    void (*add)(struct jit_symbol_sink *sink, const struct symbol_event *symbol);
};

/* Parses the whole lines of a perf map. Returns how many bytes those were. */
size_t perf_map_parse(struct cursor text, struct jit_symbol_sink *sink);

/* Zero it to begin. */
struct jitdump {
    bool header_read, is_foreign, has_clock_times;
    struct strtab names;
    struct idmap name_of_index; /* for code that moves */
};

void jitdump_deinit(struct jitdump *dump);

/*
 * Parses the records that are there as far as their names. Returns how many bytes to move on, which
 * is more than were given if the last record's code is not among them.
 */
uint64_t jitdump_parse(struct jitdump *dump, struct cursor bytes, struct jit_symbol_sink *sink);
