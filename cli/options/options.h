/* Command lines. Options are declared in tables, from which the help is made too. */
#pragma once

#include <stdbool.h>

#include "format/base/buf.h"
#include "format/base/error.h"

struct option_spec {
    int id;           /* unique within its group */
    char letter;      /* or 0 */
    const char *name; /* or NULL */
    const char *argument;
    const char *help; /* NULL hides it */
};

/* Options that one piece of code takes. A zeroed spec ends the list. */
struct option_group {
    const char *title;
    const struct option_spec *specs;
};

#define OPTIONS_FOR(spec, group)                                                                   \
    for (const struct option_spec *spec = (group)->specs; spec->letter || spec->name; spec++)

#define ENVIRONMENT_HELP                                                                           \
    "Each option may also come from the environment: SPROF_NO_KERNEL=1, SPROF_FREQ=49."

enum operands {
    OPERANDS_FILES,
    OPERANDS_COMMAND,            /* the first ends the options */
    OPERANDS_FILES_THEN_COMMAND, /* the command follows "--" */
};

struct command_spec {
    const char *name;
    const char *summary;
    const char *usage;                        /* one form a line */
    const struct option_group *const *groups; /* ends with NULL */
    enum operands operands;
    bool reads_environment; /* SPROF_SOME_NAME stands for --some-name, unless that is given */
    int usage_status;       /* 0 for EXIT_USAGE */
    int (*run)(char **arguments);
};

/* One option, or with no `group` an operand, which is then the value. */
struct option {
    const struct option_group *group;
    int id;
    const char *value;
    bool is_from_environment;
};

/* Embed this in a command's settings. */
struct option_sink {
    struct error *(*take)(struct option_sink *sink, const struct option *option);
    char **command; /* set if a command is given */
};

/*
 * Gives the sink each option and operand. Returns false if the command is not to run, after
 * showing the help or a usage error, and then sets `status`.
 */
bool options_parse(const struct command_spec *command, char **arguments, struct option_sink *sink,
                   int *status);

/* Says the error, and where help is. Destroys it, and returns the exit status. */
int usage_error(const struct command_spec *command, struct error *error);
