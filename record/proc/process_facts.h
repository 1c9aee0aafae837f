/* What a process is, as /proc tells it: its command line, parent, age and cgroup. */
#pragma once

#include "format/base/buf.h"
#include "record/proc/procfs.h"

/* A longer one keeps its beginning and its end. */
#define MAX_COMMAND_LINE 4096

/* Zero it to begin. Texts that could not be read are empty. */
struct process_facts {
    struct buf command_line, cgroup;
    struct process_origin origin;
};

void process_facts_deinit(struct process_facts *facts);

/* `tid` is any of its threads, for when the first has ended. False if there is no such process. */
bool process_facts_read(struct process_facts *facts, uint32_t pid, uint32_t tid,
                        bool with_command_line);

/* Appends the path that says most, of those in a "cgroup" file, which this changes. */
void cgroup_choose_path(char *lines, struct buf *out);
