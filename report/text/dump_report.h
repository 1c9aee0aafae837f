/* A dump, for people and for programs. */
#pragma once

#include "format/base/output.h"
#include "report/query/waits/dump.h"

void dump_write_text(const struct dump *dump, struct output *out);
void dump_write_json(const struct dump *dump, struct output *out);
