/* CRuby's objects in another process. Nothing read is trusted. */
#pragma once

#include "record/runtime/ruby/ruby_layout.h"
#include "record/runtime/script_walk.h"

enum ruby_type {
    RUBY_NONE = 0,
    RUBY_CLASS = 2,
    RUBY_MODULE = 3,
    RUBY_STRING = 5,
    RUBY_ARRAY = 7,
    /* The machine's own objects: their common type, and their kind above it. */
    RUBY_SPECIAL_VARIABLES = 0x201a,
    RUBY_METHOD_ENTRY = 0x601a,
    RUBY_INSTRUCTIONS = 0x701a,
};

struct ruby_process {
    struct script_process base;
    const struct ruby_layout *layout;
    /* Runtime addresses that no symbol gives, or 0 until they are found. */
    uint64_t identifiers_slot; /* it holds the array of their names */
    uint64_t shapes;
    uint64_t loop_resume_address; /* what tells the tags of the machine's loop from others */
    uint64_t next_search;
};

struct ruby_memory {
    struct remote *remote;
    struct ruby_process *process;
};

/* RUBY_NONE for what is no object in memory. It may be none of the other names. */
enum ruby_type ruby_type_of(const struct ruby_memory *memory, uint64_t object);

/* An element, or 0 if there is no such array or element. */
uint64_t ruby_element(const struct ruby_memory *memory, uint64_t array, uint64_t index);

/* These append to `out`, or return false and append nothing. */
bool ruby_add_string(const struct ruby_memory *memory, uint64_t object, struct buf *out);
bool ruby_add_identifier(const struct ruby_memory *memory, uint64_t id, struct buf *out);

/* Appends what goes before the name of a method of this class: "Parser#", "Parser." or nothing. */
void ruby_add_owner(const struct ruby_memory *memory, uint64_t class, struct buf *out);

/* Finds the table of identifiers, if that has not been done. The others fail without it. */
void ruby_find_identifiers(const struct ruby_memory *memory);
