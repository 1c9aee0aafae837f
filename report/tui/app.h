/* The whole UI, less the terminal: it takes keys and clicks, and paints a grid. */
#pragma once

#include "report/tui/header.h"
#include "report/tui/view.h"

enum view_id {
    VIEW_FUNCTIONS,
    VIEW_FUNCTION,
    VIEW_TREE,
    VIEW_FLAME,
    VIEW_SOURCE,
    VIEW_ASSEMBLY,
    VIEW_THREADS,
    VIEW_HELP, /* it has no tab */
    VIEW_COUNT,
};

/* All of it is borrowed. */
struct app_content {
    const struct profile *profile;
    const struct diff *diff; /* NULL unless comparing; `profile` is then its paired one */
    const struct listing_options *listing_options;
    const text_vec *quality_lines; /* the first `header_lines` are always shown */
    size_t header_lines;
    const struct answer_lines *answers; /* of the whole profile, or NULL */
};

struct place {
    enum view_id view;
    uint32_t subject;
    size_t cursor;
};

struct app {
    struct app_content content;
    struct workspace workspace;
    struct header header;
    struct view *views[VIEW_COUNT];
    enum view_id current;
    VEC(struct place) history;
    enum action prompting; /* what the line being typed is for, or ACTION_NONE */
    struct buf typed;
    bool typed_is_suggestion; /* the first character typed replaces it */
    char *message;
    bool is_done;
    const char *live_status; /* set by the owner of a live profile, who then also heeds the next */
    enum action request;
    /* From the last paint. */
    struct area area;
    int tab_ends[VIEW_COUNT];
};

/* It must not move. */
void app_init(struct app *app, const struct app_content *content);
void app_deinit(struct app *app);

/* The grid must have been reset. Paint after every key: that is when the work is done. */
void app_paint(struct app *app, struct grid *grid);

void app_key(struct app *app, uint32_t key);
/* The cursors, filters and open branches carry over. The old profile must still be there. */
void app_replace_profile(struct app *app, struct profile *profile);

void app_refresh_header(struct app *app);
void app_tell(struct app *app, const char *message);
void app_click(struct app *app, int x, int y);
