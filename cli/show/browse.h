/* Runs the terminal UI: a screen that shows the loading, and then the views. */
#pragma once

#include "report/load/load.h"
#include "report/tui/app.h"

/* Embed this in the command's settings. */
struct browser {
    /* Runs on another thread. What it puts in `content` must outlive the UI. */
    struct error *(*load)(struct browser *browser, struct load_progress *progress,
                          struct app_content *content);
};

/* False if there is no terminal for it. Otherwise it has run, and `error` says how loading went. */
bool browse(struct browser *browser, struct error **error);

/* Paints, and acts on `key` or else on the next input. Returns a signal that asks to end, or 0. */
int browse_step(struct app *app, struct grid *grid, uint32_t key, int timeout_ms);
