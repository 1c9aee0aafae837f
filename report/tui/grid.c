#include "report/tui/grid.h"

#include <wchar.h>

#include "format/base/text.h"

#define ELLIPSIS 0x2026
#define FULL_BLOCK 0x2588 /* the seven after it are ever narrower */

void grid_deinit(struct grid *grid)
{
    VEC_FREE(&grid->cells);
}

void grid_reset(struct grid *grid, int width, int height)
{
    grid->width = MAX(width, 0);
    grid->height = MAX(height, 0);
    VEC_EXTEND_TO(&grid->cells, (size_t)grid->width * (size_t)grid->height);
    VEC_FOR (cell, &grid->cells)
        *cell = (struct cell){.character = ' '};
}

struct pen pen_at(struct grid *grid, int y)
{
    return (struct pen){grid, 0, y, y >= 0 && y < grid->height ? grid->width : 0};
}

static struct cell *cell_at(const struct pen *pen, int x)
{
    return &pen->grid->cells.items[pen->y * pen->grid->width + x];
}

/* False if it does not fit. */
static bool put(struct pen *pen, enum style style, uint32_t character)
{
    int width = character < 0x7f ? 1 : pen->grid->ascii ? -1 : wcwidth((wchar_t)character);
    if (width < 0 || is_control_character(character)) {
        character = '?';
        width = 1;
    }
    if (pen->x + width > pen->end)
        return false;
    if (width == 0 && pen->x > 0)
        cell_at(pen, pen->x - 1)->accent = character;
    for (int i = 0; i < width; i++)
        *cell_at(pen, pen->x++) = (struct cell){i ? 0 : character, 0, style};
    return true;
}

void pen_symbol(struct pen *pen, enum style style, uint32_t symbol, char plain)
{
    put(pen, style, pen->grid->ascii ? (uint32_t)plain : symbol);
}

void pen_text(struct pen *pen, enum style style, const char *text)
{
    const int start = pen->x;
    while (*text) {
        if (put(pen, style, utf8_next(&text)))
            continue;
        if (pen->x == start)
            return;
        if (pen->x == pen->end)
            pen->x -= cell_at(pen, pen->x - 1)->character ? 1 : 2;
        pen_symbol(pen, style, ELLIPSIS, '~');
        while (put(pen, style, ' '))
            continue;
        return;
    }
}

void pen_printf(struct pen *pen, enum style style, const char *format, ...)
{
    AUTO_FREE char *text = FORMAT_ARGUMENTS(format);
    pen_text(pen, style, text);
}

void pen_column(struct pen *pen, enum style style, int width, const char *text)
{
    struct pen column = *pen;
    column.end = MIN(pen->end, pen->x + MAX(width, 0));
    pen_text(&column, style, text);
    while (put(&column, style, ' '))
        continue;
    pen->x = column.x;
}

void pen_bar(struct pen *pen, int width, double fraction)
{
    int eighths = fraction > 0 ? (int)(MIN(fraction, 1.0) * width * 8 + 0.5) : 0;
    for (int i = 0; i < width; i++, eighths -= 8)
        pen_symbol(pen, STYLE_BAR, eighths <= 0 ? ' ' : FULL_BLOCK + 8 - (uint32_t)MIN(eighths, 8),
                   eighths >= 4 ? '#' : ' ');
}

void pen_restyle(struct pen pen, enum style style)
{
    for (int x = pen.x; x < pen.end; x++)
        cell_at(&pen, x)->style = style;
}
