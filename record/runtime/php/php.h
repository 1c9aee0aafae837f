/* Reads the frames of PHP's Zend engine. */
#pragma once

#include "record/runtime/runtime_ops.h"

extern const struct runtime_ops php_ops;
