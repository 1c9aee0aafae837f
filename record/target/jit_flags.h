/* The flags that make a runtime say what its generated code is. */
#pragma once

#include "format/base/vec.h"

struct jit_launch {
    VEC(char *)
    arguments;          /* the command with the flags, ending in NULL; its strings are borrowed */
    char *notice;       /* NULL if nothing was added */
    bool maps_are_ours; /* the user did not ask for the map files, so they are to be removed */
    bool lists_at_exit; /* the runtime writes its map only then */
};

/* Whether that program's frames can be named only by its perf map. */
typedef bool perf_map_test(const char *program);

/*
 * `arguments` stays empty unless the command is node or java, and lacks some of the flags. Where no
 * script frames are to be read, `needs_map` is NULL.
 */
void jit_launch_init(struct jit_launch *launch, char *const *command, perf_map_test *needs_map);
void jit_launch_deinit(struct jit_launch *launch);
