/* Finding the function of a `call:` event in a binary. */
#pragma once

#include "record/events/event_spec.h"
#include "symbol/module/module.h"

/* Whether the event's file, if it names one, is that at this path. */
bool call_may_be_in(const struct event_spec *spec, const char *path);

/* Whether the symbol has that name: as it is, demangled, or with its parameters. */
bool symbol_is_named(const char *symbol, const char *name);

struct function_places {
    u64_vec file_offsets; /* of their first instructions */
    bool has_ifunc;       /* some symbol of that name only chooses an implementation */
};

/* Overloads, instances of a template and static functions may all have the name. */
void function_places_find(struct module *module, const char *name, struct function_places *places);
