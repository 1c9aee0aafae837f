/* sprof's commands, one file each. */
#pragma once

#include "cli/options/options.h"

extern const struct command_spec record_command, report_command, convert_command, annotate_command,
    diff_command, info_command, top_command, agent_command, serve_command, list_command,
    dump_command, compare_command;
