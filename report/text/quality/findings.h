/* The sentences below the header's figures. Each names a cause that is known, or says that it is
 * not. */
#pragma once

#include "format/base/text.h"
#include "format/base/units.h"
#include "report/text/quality/lines.h"
#include "report/text/quality/shares.h"

/* Smaller shares are shown, but not explained. */
#define NOTABLE_SHARE 0.01

static inline struct short_text percent(double share)
{
    return format_share(share, 1);
}

/* For the caller to free. */
char *printable(const char *raw);

PRINTF_LIKE(2) void add_finding(struct quality_text *text, const char *format, ...);

void explain_time_off_cpu(struct quality_text *text, const struct quality_shares *shares);
void explain_idle_loops(struct quality_text *text, const struct quality_shares *shares);
void explain_losses(struct quality_text *text, const struct quality_shares *shares);
void explain_stacks(struct quality_text *text, const struct quality_shares *shares);
void explain_modules(struct quality_text *text, const struct quality_shares *shares);

/* A short name for a cause of truncation, as in JSON. */
const char *truncation_name(enum quality_figure cause);

/* Why a module lacks names or frames, or NULL if that does not matter. For the caller to free. */
char *module_advice(const struct quality_shares *shares, uint32_t module);
