/* Lists the goroutines that no thread is running, and reads the labels of any. */
#pragma once

#include "record/runtime/script_walk.h"

struct script_process *goroutines_create(const struct runtime_image *binary);
bool goroutines_list(struct script_walk *walk);
bool goroutines_read_labels(struct script_walk *walk);
