#include "record/target/jit_flags.h"

#include "format/base/path.h"
#include "format/base/text.h"

struct jit_recipe {
    const char *names[2];
    const char *variable; /* that may hold flags too */
    const char *map_flag; /* or how those that ask for names begin */
    const char *flags[5];
};

static const struct jit_recipe node = {
    {"node", "nodejs"},
    "NODE_OPTIONS",
    "--perf-",
    /* The first would also leave a log in the working directory; "+" is a nameless file. */
    {"--perf-basic-prof", "--interpreted-frames-native-stack", "--logfile=+",
     "--no-logfile-per-isolate"},
};

static const struct jit_recipe java = {
    {"java", "java"},
    "JAVA_TOOL_OPTIONS",
    "-XX:+DumpPerfMapAtExit",
    /* Java before 17 does not know the last, and must still start. */
    {"-XX:+PreserveFramePointer", "-XX:+IgnoreUnrecognizedVMOptions",
     "-XX:+UnlockDiagnosticVMOptions", "-XX:+DumpPerfMapAtExit"},
};

/* For one whose frames sprof reads. Without it, inlined code gets positions only at calls and
 * loops. */
static const struct jit_recipe readable_java = {
    {"java", "java"},
    "JAVA_TOOL_OPTIONS",
    NULL,
    {"-XX:+UnlockDiagnosticVMOptions", "-XX:+DebugNonSafepoints"},
};

static const struct jit_recipe *recipe_named(const char *path)
{
    const char *name = path_base(path);
    return text_is_among(name, node.names, ARRAY_SIZE(node.names))   ? &node
           : text_is_among(name, java.names, ARRAY_SIZE(java.names)) ? &java
                                                                     : NULL;
}

static bool is_given(const struct jit_recipe *recipe, char *const *command, const char *flag)
{
    const char *inherited = getenv(recipe->variable);
    bool found = inherited && strstr(inherited, flag);
    for (char *const *word = command + 1; *word; word++)
        found |= text_starts_with(*word, flag);
    return found;
}

void jit_launch_init(struct jit_launch *launch, char *const *command, perf_map_test *needs_map)
{
    *launch = (struct jit_launch){0};
    const struct jit_recipe *recipe = recipe_named(command[0]);
    if (!recipe)
        return;
    const bool is_read = needs_map && !needs_map(command[0]);
    launch->maps_are_ours = !is_read && !is_given(recipe, command, recipe->map_flag);
    launch->lists_at_exit = !is_read && recipe == &java;
    if (recipe == &node && !launch->maps_are_ours)
        return;
    recipe = is_read ? &readable_java : recipe;
    AUTO_BUF struct buf added = {0};
    VEC_PUSH(&launch->arguments, command[0]);
    for (const char *const *flag = recipe->flags; *flag; flag++) {
        if (!is_given(recipe, command, *flag)) {
            VEC_PUSH(&launch->arguments, (char *)*flag);
            buf_printf(&added, " %s", *flag);
        }
    }
    do
        VEC_PUSH(&launch->arguments, *++command);
    while (*command);
    if (added.size)
        launch->notice = xasprintf("added%s, so that %s's %s; --no-jit-flags leaves them out",
                                   buf_text(&added), recipe->names[0],
                                   is_read ? "inlined methods are exact" : "frames have names");
}

void jit_launch_deinit(struct jit_launch *launch)
{
    VEC_FREE(&launch->arguments);
    free(launch->notice);
}
