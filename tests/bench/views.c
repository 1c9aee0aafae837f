/* Times the UI's work on a million samples of 100,000 stacks. Prints
 * "milliseconds<tab>kind<tab>what". */
#include <locale.h>
#include <stdio.h>

#include "format/base/clock.h"
#include "format/base/text.h"
#include "format/profile/values.h"
#include "report/tui/app.h"

enum {
    SAMPLES = 1000000,
    STACKS = 100000,
    FUNCTIONS = 10000,
    LOCATIONS = 40000,
    THREADS = 64,
};

static uint32_t below(uint32_t limit)
{
    static uint64_t state = 1;
    state = state * 6364136223846793005U + 1442695040888963407U;
    return (uint32_t)(state >> 33) % limit;
}

static void add_locations(struct profile *profile)
{
    for (uint32_t i = 0; i < LOCATIONS; i++) {
        AUTO_FREE char *name = xasprintf("space%u::type<std::vector<int> >::function%u",
                                         i % FUNCTIONS / 100, i % FUNCTIONS);
        AUTO_FREE char *file = xasprintf("/src/file%u.cpp", i % FUNCTIONS / 20);
        const struct profile_function function = {.name = profile_string(profile, name),
                                                  .file = profile_string(profile, file),
                                                  .module =
                                                      profile_module(profile, "/bin/large", NULL)};
        profile_location(
            profile, function.module, i,
            &(struct profile_frame){profile_function(profile, &function), 1 + i / FUNCTIONS}, 1);
    }
}

/* Each stack leaves an earlier one a few calls before its end. They come to about 40 frames. */
static void make_profile(struct profile *profile)
{
    profile_init(profile, true);
    profile_add_value_type(profile, "cpu", "nanoseconds", VALUE_CPU);
    add_locations(profile);
    for (uint32_t i = 0; i < THREADS; i++)
        profile_add_thread(profile, 0, 100 + i, profile_string(profile, "worker"));
    AUTO_VEC u32_vec stacks = {0};
    while (stacks.count < STACKS) {
        uint32_t stack = stacks.count ? stacks.items[below((uint32_t)stacks.count)] : 0;
        for (uint32_t returns = below(4); returns > 0; returns--)
            stack = profile->stacks.items[stack].parent;
        for (uint32_t calls = 1 + below(8); calls > 0; calls--)
            stack = profile_stack(profile, stack, 1 + below(LOCATIONS));
        VEC_PUSH(&stacks, stack);
    }
    for (uint32_t i = 0; i < SAMPLES; i++)
        profile_add_sample(profile,
                           (struct profile_sample){i * MILLISECOND / THREADS, 1 + below(THREADS),
                                                   stacks.items[i < STACKS ? i : below(STACKS)]},
                           (const int64_t[]){MILLISECOND});
}

int main(void)
{
    static const char *const steps[][3] = {
        {"change", "", "the first screen"},
        {"move", "j", "functions"},
        {"change", "o", "order"},
        {"change", "b", "by line"},
        {"change", "b", "by file"},
        {"change", "b", "by module"},
        {"change", "b", "by function"},
        {"change", "\n", "calls"},
        {"move", "j", "calls"},
        {"change", "s", "source"},
        {"change", "3", "tree"},
        {"change", "e", "hot path"},
        {"move", "k", "tree"},
        {"change", "r", "bottom-up"},
        {"move", "j", "bottom-up"},
        {"change", "4", "flame graph"},
        {"move", "j", "flame graph"},
        {"change", "/function12\n", "search"},
        {"move", "j", "flame graph, searched"},
        {"change", "z", "fold recursion"},
        {"change", "z", "unfold"},
        {"change", "t", "threads"},
        {"move", "j", "threads"},
        {"change", " ", "choose a thread"},
        {"change", "]", "choose a time"},
        {"change", "1", "functions"},
        {"change", "x", "clear"},
        {"change", "fspace1\n", "focus"},
        {"change", "ifunction77\n", "ignore"},
        {"change", "Hspace2\n", "hide"},
    };
    setlocale(LC_CTYPE, "C.UTF-8");
    AUTO_PROFILE struct profile profile;
    make_profile(&profile);
    const struct search search = {0};
    const struct listing_options listing = {.search = &search};
    const text_vec quality_lines = {0};
    CLEANUP(grid_deinit) struct grid grid = {0};
    CLEANUP(app_deinit) struct app app;
    app_init(&app, &(struct app_content){.profile = &profile,
                                         .listing_options = &listing,
                                         .quality_lines = &quality_lines});
    for (size_t i = 0; i < ARRAY_SIZE(steps); i++) {
        const uint64_t began = clock_now();
        for (const char *keys = steps[i][1]; *keys;)
            app_key(&app, utf8_next(&keys));
        grid_reset(&grid, 200, 50);
        app_paint(&app, &grid);
        printf("%.2f\t%s\t%s\n", (double)(clock_now() - began) / MILLISECOND, steps[i][0],
               steps[i][2]);
    }
    return 0;
}
