/* Each view's painted cells, on a small profile whose every number is known. */
#include <locale.h>

#include "format/base/clock.h"
#include "format/base/text.h"
#include "format/profile/processes.h"
#include "format/profile/values.h"
#include "report/query/short_name.h"
#include "report/tui/app.h"
#include "tests/unit/unit.h"

struct screen {
    struct profile profile;
    struct diff diff;
    struct listing_options listing;
    text_vec quality_lines;
    struct app app;
    struct grid grid;
};

/* Frames are "name" or "name@line". The stack gets one sample for each millisecond. */
static void add_stack(struct profile *profile, uint32_t thread, const char *folded,
                      int milliseconds)
{
    AUTO_FREE char *copy = xstrdup(folded);
    uint32_t stack = 0;
    for (char *rest = copy, *name; (name = strsep(&rest, ";"));) {
        char *line = name;
        strsep(&line, "@");
        const struct profile_function function = {.name = profile_string(profile, name),
                                                  .file = profile_string(profile, "/gone/a.c"),
                                                  .module =
                                                      profile_module(profile, "/bin/demo", NULL)};
        const struct profile_frame frame = {profile_function(profile, &function),
                                            line ? (uint32_t)atoi(line) : 1};
        stack =
            profile_stack(profile, stack, profile_location(profile, function.module, 0, &frame, 1));
    }
    while (milliseconds-- > 0)
        profile_add_sample(
            profile, (struct profile_sample){profile->samples.count * MILLISECOND, thread, stack},
            (const int64_t[]){MILLISECOND});
}

static void fill(struct profile *profile, int hash_time)
{
    profile_init(profile, true);
    profile_add_value_type(profile, "cpu", "nanoseconds", VALUE_CPU);
    profile->period_type = profile->value_types[0];
    profile->period = MILLISECOND;
    const uint32_t first = profile_add_thread(profile, 0, 11, profile_string(profile, "first"));
    const uint32_t second =
        profile_add_thread(profile, 0, 12, profile_string(profile, "\x1b[2J日本"));
    add_stack(profile, first, "main;parse@5;parse@5;hash", hash_time);
    add_stack(profile, first, "main;parse@5;parse@7", 200);
    add_stack(profile, second, "main;sort<std::pair<int, int> >;hash", 300);
}

static void paint(struct screen *screen, int width, int height)
{
    grid_reset(&screen->grid, width, height);
    app_paint(&screen->app, &screen->grid);
}

static void screen_close(struct screen *screen)
{
    app_deinit(&screen->app);
    grid_deinit(&screen->grid);
    diff_deinit(&screen->diff);
    profile_deinit(&screen->profile);
}

static void screen_open(struct screen *screen, bool compares)
{
    static const struct search nowhere;
    *screen = (struct screen){.listing.search = &nowhere};
    assert_non_null(setlocale(LC_CTYPE, "C.UTF-8"));
    fill(&screen->profile, 500);
    if (compares) {
        AUTO_PROFILE struct profile after;
        fill(&after, 100);
        assert_succeeds(diff_init(&screen->diff, &screen->profile, &after));
    }
    app_init(&screen->app, &(struct app_content){compares ? &screen->diff.paired : &screen->profile,
                                                 compares ? &screen->diff : NULL, &screen->listing,
                                                 &screen->quality_lines, 0, NULL});
    paint(screen, 80, 12);
}
#define SCREEN(name, compares)                                                                     \
    CLEANUP(screen_close) struct screen name;                                                      \
    screen_open(&name, compares)

static void press(struct screen *screen, const char *keys)
{
    while (*keys) {
        app_key(&screen->app, utf8_next(&keys));
        paint(screen, screen->grid.width, screen->grid.height);
    }
}

/* Without its trailing spaces. */
static void add_row_text(const struct grid *grid, int y, struct buf *out)
{
    const size_t start = out->size;
    for (int x = 0; x < grid->width; x++) {
        const struct cell *cell = &grid->cells.items[y * grid->width + x];
        if (cell->character)
            utf8_add(out, cell->character);
        if (cell->accent)
            utf8_add(out, cell->accent);
    }
    while (out->size > start && out->bytes[out->size - 1] == ' ')
        out->size--;
}

/* Compares the rows from `top` on. The selected one is marked by a '*' before it. */
static void expect(const struct screen *screen, int top, const char *expected)
{
    AUTO_BUF struct buf text = {0};
    const struct grid *grid = &screen->grid;
    for (const char *line = expected; (line = strchr(line, '\n')); line++, top++) {
        buf_add_text(&text,
                     grid->cells.items[top * grid->width].style == STYLE_SELECTED ? "*" : "");
        add_row_text(grid, top, &text);
        buf_add_byte(&text, '\n');
    }
    if (strcmp(buf_text(&text), expected) != 0)
        fail_msg("the screen shows:\n%s", buf_text(&text));
}

static enum style style_at(const struct screen *screen, int x, int y)
{
    return screen->grid.cells.items[y * screen->grid.width + x].style;
}

TEST(functions_view)
{
    SCREEN(screen, false);
    expect(&screen, 0,
           "[1 Functions] 2 Calls  3 Tree  4 Flame  5 Source  6 Assembly  7 Threads      cpu\n"
           "            Self▾                Total  Function                     Module\n"
           "* 80.0%    800 ms █████ 80.0%    800 ms  hash                         demo\n"
           " 20.0%    200 ms █▎    70.0%    700 ms  parse                        demo\n"
           "                      100.0%    1.00 s  main                         demo\n"
           "                       30.0%    300 ms  sort<…>                      demo\n");
    press(&screen, "oT");
    expect(&screen, 1,
           "            Self                 Total▾ Function                     Module\n"
           "*                      100.0%    1.00 s  main                         demo\n"
           " 80.0%    800 ms █████ 80.0%    800 ms  hash                         demo\n"
           " 20.0%    200 ms █▎    70.0%    700 ms  parse                        demo\n"
           "                       30.0%    300 ms  sort<std::pair<int, int> >   demo\n");
    press(&screen, "ooobb");
    expect(&screen, 1,
           "            Self▾                Total  File                         Module\n"
           "*100.0%    1.00 s █████100.0%    1.00 s  /gone/a.c\n");
}

/* Time and cycles are all in "hash", and faults all in "touch". */
static void fill_with_events(struct profile *profile)
{
    profile_init(profile, false);
    profile_add_value_type(profile, "cpu", "nanoseconds", VALUE_CPU);
    profile_add_value_type(profile, "cycles", "count", VALUE_EVENT);
    profile_add_value_type(profile, "instructions", "count", VALUE_EVENT);
    profile_add_value_type(profile, "page-faults", "count", VALUE_EVENT);
    const uint32_t root = profile_stack(profile, 0, profile_marker(profile, "main"));
    const uint32_t hash = profile_stack(profile, root, profile_marker(profile, "hash")),
                   touch = profile_stack(profile, root, profile_marker(profile, "touch"));
    profile_add_sample(profile, (struct profile_sample){.stack = hash},
                       (const int64_t[]){SECOND, 3000000000, 4500000000, 0});
    profile_add_sample(profile, (struct profile_sample){.stack = touch},
                       (const int64_t[]){0, 0, 0, 1234});
}

TEST(other_events_have_the_columns_that_fit)
{
    SCREEN(screen, false);
    AUTO_PROFILE struct profile events;
    fill_with_events(&events);
    app_replace_profile(&screen.app, &events);
    paint(&screen, 100, 12);
    expect(&screen, 1,
           "            Self▾   cycles instructions page-faults   IPC            Total  Function\n"
           "*100.0%    1.00 s     3.0 G        4.5 G              1.50 100.0%    1.00 s  hash\n"
           "                                                          100.0%    1.00 s  main\n"
           "                                              1,234                         touch\n");
    paint(&screen, 80, 12);
    press(&screen, "vv");
    expect(&screen, 1,
           "            Self▾page-faults   IPC +           Total  Function\n"
           "*100.0%     4.5 G              1.50  100.0%     4.5 G  hash\n");
    paint(&screen, 56, 12);
    expect(&screen, 1, "            Self▾+           Total  Function\n");
    paint(&screen, 80, 12);
    press(&screen, "3");
    expect(&screen, 3,
           "*100.0%     4.5 G              1.50  100.0%     4.5 G     hash\n"
           "                       1,234                             touch\n");
    press(&screen, "1j2");
    expect(&screen, 5,
           "Calls\n"
           "100.0%     4.5 G 100.0%     4.5 G              1.50   hash\n"
           "                                        1,234         touch\n");
}

TEST(function_view_goes_on_and_back)
{
    SCREEN(screen, false);
    press(&screen, "j\n");
    expect(&screen, 2,
           "Called by\n"
           "                 █████ 70.0%    700 ms  main                         demo\n"
           " 20.0%    200 ms █████ 70.0%    700 ms  parse                        demo\n"
           "Function\n"
           "* 20.0%    200 ms █████ 70.0%    700 ms  parse                        demo\n"
           "Calls\n"
           " 20.0%    200 ms █████ 70.0%    700 ms  parse                        demo\n"
           " 50.0%    500 ms ███▋  50.0%    500 ms  hash                         demo\n");
    press(&screen, "jj\n");
    expect(&screen, 2,
           "Called by\n"
           " 30.0%    300 ms █▉    30.0%    300 ms  sort<…>                      demo\n"
           " 50.0%    500 ms ███▏  50.0%    500 ms  parse                        demo\n");
    press(&screen, "\x1b\x1b");
    assert_int_equal(screen.app.current, VIEW_FUNCTIONS);
}

TEST(tree_view)
{
    SCREEN(screen, false);
    press(&screen, "3e");
    expect(&screen, 1,
           "           Total▾            Self  Top-down, depth 4\n"
           "100.0%    1.00 s                   ▾ main\n"
           " 70.0%    700 ms                    ▾ parse\n"
           " 70.0%    700 ms  20.0%    200 ms    ▾ parse\n"
           "* 50.0%    500 ms  50.0%    500 ms       hash\n"
           " 30.0%    300 ms                    ▸ sort<…>\n");
    press(&screen, "zge");
    expect(&screen, 1,
           "           Total▾            Self  Top-down, recursion folded, depth 3\n"
           "100.0%    1.00 s                   ▾ main\n"
           " 70.0%    700 ms  20.0%    200 ms   ▾ parse\n"
           "* 50.0%    500 ms  50.0%    500 ms      hash\n"
           " 30.0%    300 ms                    ▸ sort<…>\n");
    press(&screen, "zre");
    expect(&screen, 1,
           "            Self▾ Bottom-up, depth 4\n"
           " 80.0%    800 ms  ▾ hash\n"
           " 50.0%    500 ms   ▾ parse\n"
           " 50.0%    500 ms    ▾ parse\n"
           "* 50.0%    500 ms       main\n"
           " 30.0%    300 ms   ▸ sort<…>\n"
           " 20.0%    200 ms  ▸ parse\n");
}

TEST(flame_view_zooms_and_highlights)
{
    SCREEN(screen, false);
    screen.grid.ascii = true;
    press(&screen, "4/hash\n");
    expect(&screen, 1,
           " 30.0%    300 ms (80.0% match) hash\n"
           "|all\n"
           "|main\n"
           "|parse                                                  |sort<..>\n"
           "|parse                                                  |hash\n"
           "|hash\n");
    assert_int_equal(style_at(&screen, 1, 6), STYLE_FLAME_MATCH);
    assert_int_equal(style_at(&screen, 60, 5), STYLE_SELECTED);
    press(&screen, "k\n");
    expect(&screen, 4,
           "*|sort<..>\n"
           "|hash\n");
}

TEST(source_view_counts_recursion_once)
{
    SCREEN(screen, false);
    press(&screen, "js");
    expect(&screen, 1,
           "  Self  Total  parse\n"
           "/gone/a.c\n"
           "The file was not found: name its tree with --source-dir.\n"
           "        70.0%      5\n"
           "* 20.0%  20.0%      7\n");
}

TEST(assembly_view_says_what_it_lacks)
{
    SCREEN(screen, false);
    press(&screen, "a");
    expect(&screen, 2,
           "  showing assembly needs the binary: cannot open /bin/demo: No such file or\n"
           "  directory.\n");
}

TEST(threads_view_filters_the_others)
{
    SCREEN(screen, false);
    press(&screen, "t");
    expect(&screen, 1,
           "    Thread               ID    Total v 0 s\n"
           "*[x] all                       1.00 s ███████████████████████████████████████████\n"
           "[ ] first                11   700 ms ██████████████████████████████▂\n"
           "[ ] ?[2J日本             12   300 ms                               ▇████████████\n");
    press(&screen, "jj 1");
    expect(&screen, 1,
           "Filtered to 300 ms (x clears), 1 thread\n"
           "            Self▾                Total  Function                     Module\n"
           "*100.0%    300 ms █████100.0%    300 ms  hash                         demo\n");
    press(&screen, "xtlllllllll]1");
    expect(&screen, 1,
           "Filtered to 233 ms (x clears), 0 s to 232 ms\n"
           "            Self▾                Total  Function                     Module\n"
           "*100.0%    233 ms █████100.0%    233 ms  hash                         demo\n");
}

/* Times are in milliseconds. It returns the process's first thread. */
static uint32_t add_process(struct profile *profile, uint32_t pid, uint32_t parent_pid,
                            const char *command_line, uint64_t start, uint64_t end)
{
    const uint32_t process = profile_process(
        profile, (struct profile_process){.pid = pid,
                                          .parent_pid = parent_pid,
                                          .command_line = profile_string(profile, command_line),
                                          .birth = start * MILLISECOND + 1,
                                          .start = start * MILLISECOND + 1,
                                          .end = end * MILLISECOND - 1});
    return profile_add_thread(profile, process, pid, profile_string(profile, "main"));
}

TEST(threads_view_charts_a_build)
{
    SCREEN(screen, false);
    struct profile *profile = &screen.profile;
    profile->samples.count = profile->sample_times.count = profile->values.count = 0;
    add_process(profile, 20, 1, "make", 0, 860);
    add_stack(profile, add_process(profile, 21, 20, "cc a.c", 0, 199), "main", 200);
    add_process(profile, 22, 20, "sh link", 200, 860);
    const uint32_t linker = add_process(profile, 23, 22, "ld", 200, 860);
    add_stack(profile, linker, "main", 400);
    add_stack(profile,
              profile_add_thread(profile, profile->threads.items[linker].process, 24,
                                 profile_string(profile, "helper")),
              "main", 260);
    assert_null(workspace_apply(&screen.app.workspace, true));
    press(&screen, "t");
    expect(&screen, 2,
           "*[x] all                       860 ms ███████████████████████████████████████████\n"
           "[ ] make                 20          ───────────────────────────────────────────\n"
           "[ ]  sh link             22                    ─────────────────────────────────\n"
           "[ ]   ld                 23   660 ms           █████████████████████████████████\n"
           "[ ]    main              23   400 ms           ████████████████████\n"
           "[ ]    helper            24   260 ms                               █████████████\n"
           "[ ]  cc a.c              21   200 ms ██████████\n");
    press(&screen, "jjo ");
    expect(&screen, 1,
           "Filtered to 660 ms (x clears), 2 threads\n"
           "    Thread by start      ID    Total v 0 s\n"
           "[ ] all                       860 ms ███████████████████████████████████████████\n"
           "[ ] make                 20          ───────────────────────────────────────────\n"
           "[ ]  cc a.c              21   200 ms ██████████\n"
           "*[x]  sh link             22                    ─────────────────────────────────\n"
           "[x]   ld                 23   660 ms           █████████████████████████████████\n"
           "[x]    main              23   400 ms           ████████████████████\n"
           "[x]    helper            24   260 ms                               █████████████\n");
}

TEST(focus_ignore_and_hide)
{
    SCREEN(screen, false);
    press(&screen, "jf\nHhash\n");
    expect(&screen, 1,
           "Filtered to 700 ms (x clears), focus ^parse$, hide hash\n"
           "            Self▾                Total  Function                     Module\n"
           "*100.0%    700 ms █████100.0%    700 ms  parse                        demo\n"
           "                      100.0%    700 ms  main                         demo\n");
    press(&screen, "xiparse\n");
    expect(&screen, 1,
           "Filtered to 300 ms (x clears), ignore parse\n"
           "            Self▾                Total  Function                     Module\n"
           "*100.0%    300 ms █████100.0%    300 ms  hash                         demo\n");
    press(&screen, "f(\n");
    assert_non_null(strstr(screen.app.message, "not a regular expression"));
}

TEST(comparison_shows_time_and_colours_the_change)
{
    SCREEN(screen, true);
    expect(&screen, 1,
           "Total: 1000.0 ms before, 600.0 ms after: -400.0 ms (-40.0%)\n"
           "       Self     after▾      Total     after  Function\n"
           "*  -400.0 ms    400 ms   -400.0 ms    400 ms  hash\n"
           "                        -400.0 ms    600 ms  main\n"
           "    +0.0 ms~   200 ms   -400.0 ms    300 ms  parse\n"
           "                          +0.0 ms~   300 ms  sort<…>\n");
    press(&screen, "4");
    assert_int_equal(style_at(&screen, 1, 5), STYLE_FLAME_BETTER);
    assert_int_equal(style_at(&screen, 70, 5), STYLE_FLAME_NEUTRAL);
}

TEST(clicks_choose_tabs_and_rows)
{
    SCREEN(screen, false);
    app_click(&screen.app, 5, 3);
    assert_int_equal(screen.app.views[VIEW_FUNCTIONS]->cursor, 1);
    app_click(&screen.app, 5, 3);
    assert_int_equal(screen.app.current, VIEW_FUNCTION);
    app_click(&screen.app, 26, 0);
    assert_int_equal(screen.app.current, VIEW_TREE);
}

TEST(any_keys_at_any_size_paint_only_text)
{
    static const char keys[] = "jjkkhlgG\n\n\x1b\t1234567/nNfiHxvToberz []?ph";
    for (uint64_t seed = 0, round = 0; round < 40; round++) {
        SCREEN(screen, round % 2);
        screen.grid.ascii = round % 3 == 0;
        for (int step = 0; step < 400; step++) {
            if (random_below(&seed, 10) == 0)
                app_click(&screen.app, (int)random_below(&seed, 90), (int)random_below(&seed, 14));
            else
                app_key(&screen.app, (uint32_t)keys[random_below(&seed, sizeof keys - 1)]);
            const bool resizes = random_below(&seed, 8) == 0;
            paint(&screen, resizes ? (int)random_below(&seed, 120) : screen.grid.width,
                  resizes ? (int)random_below(&seed, 30) : screen.grid.height);
            VEC_FOR (cell, &screen.grid.cells)
                assert_false((cell->character && is_control_character(cell->character)) ||
                             (screen.grid.ascii && cell->character > '~'));
        }
    }
}

TEST(template_arguments_are_shortened)
{
    static const char *const names[][2] = {
        {"std::map<int, std::vector<int> >::operator<<", "std::map<>::operator<<"},
        {"<Vec<T> as Drop>::drop", "<Vec<> as Drop>::drop"},
        {"call::<fn() -> u8>", "call::<>"},
        {"a<b", "a<b"},
    };
    for (size_t i = 0; i < ARRAY_SIZE(names); i++) {
        AUTO_BUF struct buf out = {0};
        add_short_name(&out, names[i][0], "<>");
        assert_string_equal(buf_text(&out), names[i][1]);
    }
}

TEST(the_header_follows_the_filters)
{
    SCREEN(screen, false);
    screen.profile.quality.figures[QUALITY_PERIODS] = UINT32_MAX;
    assert_int_equal(screen.app.header.lines.count, 0);
    screen.app.workspace.selection.focus = xstrdup("no such function");
    assert_succeeds(workspace_apply(&screen.app.workspace, false));
    paint(&screen, 80, 30);
    assert_non_null(strstr(screen.app.header.lines.items[0], " 0 samples"));
    press(&screen, "x");
    assert_int_equal(screen.app.header.lines.count, 0);
}

/* Rescanning from each bracket would take hours. */
TEST(unclosed_brackets_are_passed_once)
{
    AUTO_BUF struct buf name = {0};
    AUTO_BUF struct buf out = {0};
    for (size_t i = 0; i < 1000000; i++)
        buf_add_text(&name, "a<b");
    buf_add_text(&name, "<int>");
    add_short_name(&out, buf_text(&name), "");
    assert_int_equal(out.size, name.size - strlen("<int>"));
}
