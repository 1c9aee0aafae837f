/* Names without their template arguments. */
#pragma once

#include "format/base/buf.h"

/* Appends the name with each list of arguments replaced by `stand_in`, such as "<...>" or "". */
void add_short_name(struct buf *out, const char *name, const char *stand_in);
