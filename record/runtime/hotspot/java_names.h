/* From the names in class files to those that Java's programmers write. Each appends to `out`. */
#pragma once

#include <stdbool.h>

#include "format/base/buf.h"

/* "java.util.Map$Entry". What differs from run to run in a generated class's name is left out. */
void java_add_class(struct buf *out, const char *name);

/* ".merge" */
void java_add_method(struct buf *out, const char *name);

/* "(int, String[])". False unless it is a method's signature. */
bool java_add_parameters(struct buf *out, const char *signature);

/* "java/util/Map.java": the file, in the folders of its class's package. */
void java_add_path(struct buf *out, const char *class_name, const char *file);
