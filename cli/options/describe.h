/* Manual pages and shell completions, made from the same tables as --help. */
#pragma once

#include "cli/options/options.h"

/* These write to standard output. `commands` ends with NULL. */
void describe_overview_page(const struct command_spec *const *commands);
void describe_command_page(const struct command_spec *command);
void describe_for_bash(const struct command_spec *const *commands);
void describe_for_zsh(const struct command_spec *const *commands);
void describe_for_fish(const struct command_spec *const *commands);
