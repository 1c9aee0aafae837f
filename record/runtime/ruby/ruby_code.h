/* Names the code that a CRuby frame runs. */
#pragma once

#include "record/runtime/ruby/ruby_objects.h"

/* The place's method is an entry, or 0. These give NULL if the memory makes no sense. */
const struct script_frame *ruby_describe_script(struct script_walk *walk,
                                                const struct ruby_memory *memory,
                                                struct code_place place);
const struct script_frame *ruby_describe_c_method(struct script_walk *walk,
                                                  const struct ruby_memory *memory,
                                                  struct code_place place);
