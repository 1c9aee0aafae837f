/* The greenlets that are switched away from, as gevent and eventlet make them. */
#pragma once

#include "record/runtime/python/python_frames.h"

/* Adds them to the walk's list. */
void greenlets_list(struct python_walk *python);
