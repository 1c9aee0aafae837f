/* A profile's quality in words: what every report opens with. The text is safe to print. */
#pragma once

#include "report/text/quality/lines.h"
#include "report/text/quality/shares.h"

/* Either of these makes one: for all of a profile and its default value, or for what is shown. */
void quality_text_init(struct quality_text *text, const struct profile *profile);
void quality_text_describe(struct quality_text *text, const struct quality_shares *shares);
void quality_text_deinit(struct quality_text *text);
#define AUTO_QUALITY_TEXT CLEANUP(quality_text_deinit)

/* Appends all of it, a line each. The lines are borrowed. */
void quality_text_lines(const struct quality_text *text, text_vec *lines);

/* The rate at which threads were really polled, or 0 if it was about the one asked for. */
uint64_t lowered_rate(uint64_t frequency, uint64_t polls, uint64_t wall_time);
