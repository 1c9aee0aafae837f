/* Command lines cut down to what tells them apart: "cc1plus ... regex.cpp". */
#pragma once

#include "format/profile/profile.h"

/* A zeroed one is empty. */
struct short_commands {
    struct strtab texts;
    u32_vec by_process;
};

/* A line of at most `width` bytes stays whole, but for the folder of its program. */
void short_commands_init(struct short_commands *commands, const struct profile *profile,
                         size_t width);
void short_commands_deinit(struct short_commands *commands);

/* The process's name if it has no command line. It is not yet safe to show. */
static inline const char *short_command_of(const struct short_commands *commands, uint32_t process)
{
    return strtab_text(&commands->texts, commands->by_process.items[process]);
}
