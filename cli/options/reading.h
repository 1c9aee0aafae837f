/* What every command that reads a profile shares: its files, and the selection from them. */
#pragma once

#include "cli/options/effects.h"
#include "cli/options/options.h"
#include "report/listing/listing.h"
#include "report/load/load.h"
#include "report/query/frame_choice.h"
#include "report/query/selection.h"
#include "report/query/time_range.h"
#include "report/text/answer_lines.h"

#define DEFAULT_RECORDING "sprof.data"

extern const struct option_group file_options, search_options, extent_options, selection_options,
    label_option;

/* A zeroed one has the defaults. */
struct reading {
    text_vec paths, own_code;
    struct selection selection;
    struct time_range time;
    struct search search;
    struct listing_options listing;
    const char *output;             /* NULL for the usual place */
    struct load_progress *progress; /* set by a caller that shows it itself */
    const char *value;              /* becomes the profile's default; NULL keeps that */
    enum frame_choice frames;
    bool lines;
    bool quiet;
    unsigned effects;            /* of all that has been loaded, and its views; 0 before that */
    struct answer_lines answers; /* of the profile loaded, if they were needed */
};

void reading_deinit(struct reading *reading);

/* Takes an option of these groups, or an operand as a file. */
MUST_CHECK struct error *reading_take(struct reading *reading, const struct option *option);

/* As parse_choice, with "label:KEY" besides. `key` is NULL unless it is that. */
MUST_CHECK struct error *parse_choice_or_label(const char *text, const char *choices,
                                               unsigned *index, const char **key);

/* Makes the value of this name the default, unless the name is NULL. */
MUST_CHECK struct error *choose_value(struct profile *profile, const char *name);

/* What a command needs beyond names and sums. */
struct needs {
    bool lines;
    bool times;
    bool answer_lines; /* a profile with waits then has times */
    bool no_threads;   /* it does not tell them apart */
    bool all_frames;   /* unless others are asked for */
    const char *label; /* a key that some sample must have */
    unsigned shows;    /* SHOWS_ bits */
};

/* Loads the files and applies the selection. Deinitialise the profile even on failure. */
MUST_CHECK struct error *reading_load(struct reading *reading, struct needs needs,
                                      struct profile *profile);

/* Whether the selection may leave samples out, and not only frames. */
bool reading_drops_samples(const struct reading *reading);

/* Has the header of `shown` say so, if `whole` does not tell its samples' groups. */
void note_missing_groups(struct profile *shown, const struct profile *whole,
                         enum grouping grouping);
