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

/* `arguments` stays empty unless the command is node or java, and lacks some of the flags. */
void jit_launch_init(struct jit_launch *launch, char *const *command);
void jit_launch_deinit(struct jit_launch *launch);

/* What to do to get a running process's code named, for the caller to free. NULL if nothing. */
char *jit_attach_advice(uint32_t pid);
