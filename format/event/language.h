/* The languages that script frames can be in: one row for each. */
#pragma once

#include <stdbool.h>
#include <stdint.h>

/* Release 0.1.0 knows three languages, by number. Files give any other by name. */
#define LANGUAGE_BY_NAME 127

struct language {
    const char *name;
    uint8_t number;
    const char *module;        /* that its functions are listed under */
    const char *source_suffix; /* it tells the language's frames in other tools' files; or NULL */
    bool lacks_scopes;         /* its functions do not know their class; their source does */
    bool has_rootless_fibers;  /* a fiber's first native function has no return address */
    bool names_tell_file;      /* so it is not shown beside them */
    bool has_overloads;        /* a recorded name ends in its parameters: "Cart.add(int)" */
};

extern const struct language language_python, language_old_python, language_ruby, language_java,
    language_javascript, language_php;

/*
 * For dumps, which are never stored: each such frame is a variable of the frame above it, with the
 * name as its name and the value as its file.
 */
extern const struct language language_of_variables;

/* These return NULL if there is none. */
const struct language *language_by_number(uint64_t number);
const struct language *language_by_name(const char *name);
const struct language *language_by_module(const char *module);

/* Whether the text holds the suffix of some language's source files. */
bool mentions_script_file(const char *text);
