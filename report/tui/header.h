/* The quality header of what the UI shows, which follows its filters and value. */
#pragma once

#include "report/text/answer_lines.h"
#include "report/text/quality_text.h"
#include "report/tui/workspace.h"

/* A zeroed one is empty. */
struct header {
    text_vec lines;     /* borrowed */
    size_t fixed_lines; /* the first so many are always shown */
    const struct answer_lines *answers;

    /* Private. */
    struct answer_lines narrowed_answers;
    uint64_t answer_weights;
    struct quality_text narrowed;
    uint64_t weights; /* the workspace's, when that was made */
};

/* The lines given describe the whole profile. They serve until the workspace shows less. */
void header_refresh(struct header *header, const struct workspace *workspace, const text_vec *lines,
                    size_t fixed_lines);
void header_refresh_answers(struct header *header, const struct workspace *workspace,
                            const struct answer_lines *answers);
void header_deinit(struct header *header);
