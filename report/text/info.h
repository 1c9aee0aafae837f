/* What was recorded, how, and how well. */
#pragma once

#include "format/base/json.h"
#include "format/profile/profile.h"

void info_write_text(const struct profile *profile, struct buf *out);

/* Adds members to an object that the caller has begun. */
void info_add_json(const struct profile *profile, struct json *json);

/* Just the member "quality". */
void info_add_quality_json(const struct profile *profile, struct json *json);

/* The member "events", if there are several. */
void info_add_events_json(const struct profile *profile, struct json *json);
