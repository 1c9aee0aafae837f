#include "report/tui/header.h"

static bool shows_all(const struct workspace *workspace)
{
    return workspace->diff || (selection_takes_all(&workspace->selection) &&
                               workspace->value == workspace->profile->default_value);
}

void header_refresh(struct header *header, const struct workspace *workspace, const text_vec *lines,
                    size_t fixed_lines)
{
    header->lines.count = 0;
    if (shows_all(workspace)) {
        VEC_FOR (line, lines)
            VEC_PUSH(&header->lines, *line);
        header->fixed_lines = fixed_lines;
        return;
    }
    if (header->weights != workspace->weights) {
        AUTO_QUALITY_SHARES struct quality_shares shares;
        quality_shares_init(&shares, (struct shown){workspace->profile, workspace->value,
                                                    &workspace->selection, &workspace->selector});
        quality_text_deinit(&header->narrowed);
        quality_text_describe(&header->narrowed, &shares);
        header->weights = workspace->weights;
    }
    quality_text_lines(&header->narrowed, &header->lines);
    header->fixed_lines = header->lines.count - header->narrowed.findings.count;
}

void header_refresh_answers(struct header *header, const struct workspace *workspace,
                            const struct answer_lines *answers)
{
    if (answers && shows_all(workspace) && !workspace->selection.keeps_idle) {
        header->answers = answers;
        return;
    }
    if (header->answer_weights != workspace->weights) {
        answer_lines_deinit(&header->narrowed_answers);
        struct selection selection = workspace->selection;
        selection.keeps_idle |= answers && !answers->idle;
        if (answers)
            answer_lines_init(&header->narrowed_answers, workspace->profile, workspace->value,
                              &selection);
        header->answer_weights = workspace->weights;
    }
    header->answers = &header->narrowed_answers;
}

void header_deinit(struct header *header)
{
    answer_lines_deinit(&header->narrowed_answers);
    VEC_FREE(&header->lines);
    quality_text_deinit(&header->narrowed);
}
