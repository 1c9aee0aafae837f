#include "cli/options.h"

#include <stdio.h>

#include "cli/messages.h"
#include "format/base/spelling.h"
#include "format/base/text.h"

#define HELP_COLUMN 28

struct parser {
    const struct command_spec *command;
    struct option_sink *sink;
    char **rest;
};

static void print_option(const struct option_spec *spec)
{
    int width = printf("  ");
    width += spec->letter ? printf("-%c%s", spec->letter, spec->name ? ", " : "") : printf("    ");
    if (spec->name)
        width += printf("--%s", spec->name);
    if (spec->argument)
        width += printf(" %s", spec->argument);
    if (width + 2 > HELP_COLUMN) {
        putchar('\n');
        width = 0;
    }
    printf("%*s%s\n", HELP_COLUMN - width, "", spec->help);
}

static void print_help(const struct command_spec *command)
{
    const char *lead = "Usage:";
    for (const char *form = command->usage; *form; lead = "") {
        const int length = (int)strcspn(form, "\n");
        printf("%-6s sprof %s %.*s\n", lead, command->name, length, form);
        form += length + (form[length] != '\0');
    }
    printf("\n%s.\n", command->summary);
    for (const struct option_group *const *group = command->groups; *group; group++) {
        printf("\n%s:\n", (*group)->title);
        for (const struct option_spec *spec = (*group)->specs; spec->letter || spec->name; spec++)
            if (spec->help)
                print_option(spec);
    }
}

static struct error *unknown_option(const struct parser *parser, const char *shown)
{
    struct spelling closest = spelling_begin(shown + strspn(shown, "-"));
    for (const struct option_group *const *group = parser->command->groups; *group; group++)
        for (const struct option_spec *spec = (*group)->specs; spec->letter || spec->name; spec++)
            if (spec->name)
                spelling_consider(&closest, spec->name);
    return closest.best
               ? error_new("unknown option '%s'; did you mean '--%s'?", shown, closest.best)
               : error_new("unknown option '%s'", shown);
}

static const struct option_spec *find(const struct parser *parser, const char *shown,
                                      const struct option_group **home)
{
    for (const struct option_group *const *group = parser->command->groups; *group; group++) {
        for (const struct option_spec *spec = (*group)->specs; spec->letter || spec->name; spec++) {
            *home = *group;
            if (shown[1] == '-' ? spec->name && strcmp(spec->name, shown + 2) == 0
                                : spec->letter == shown[1])
                return spec;
        }
    }
    return NULL;
}

/* `attached` is what followed the option in its word, or NULL; it is cleared if it is used. */
static struct error *take_option(struct parser *parser, const char *shown, const char **attached)
{
    struct option option = {0};
    const struct option_spec *spec = find(parser, shown, &option.group);
    if (!spec)
        return unknown_option(parser, shown);
    option.id = spec->id;
    if (spec->argument) {
        if (!*attached && !*parser->rest)
            return error_new("%s needs a value: %s", shown, spec->argument);
        option.value = *attached ? TAKE(*attached) : *parser->rest++;
    }
    return error_context(parser->sink->take(parser->sink, &option), "%s", shown);
}

static struct error *take_word(struct parser *parser, const char *word)
{
    if (word[1] == '-') {
        const char *equals = strchr(word, '=');
        const char *attached = equals ? equals + 1 : NULL;
        AUTO_FREE char *shown = xstrndup(word, strcspn(word, "="));
        TRY(take_option(parser, shown, &attached));
        return attached ? error_new("%s takes no value", shown) : NULL;
    }
    for (const char *letters = word + 1; letters;) {
        const char shown[] = {'-', *letters, '\0'};
        letters = letters[1] ? letters + 1 : NULL;
        TRY(take_option(parser, shown, &letters));
    }
    return NULL;
}

bool options_parse(const struct command_spec *command, char **arguments, struct option_sink *sink,
                   int *status)
{
    struct parser parser = {command, sink, arguments};
    struct error *error = NULL;
    for (bool options_over = false; *parser.rest && !error;) {
        const char *word = *parser.rest++;
        if (options_over || word[0] != '-' || !word[1]) {
            if (command->runs_command) {
                sink->command = parser.rest - 1;
                break;
            }
            error = sink->take(sink, &(struct option){.value = word});
        } else if (strcmp(word, "--") == 0) {
            options_over = true;
        } else if (strcmp(word, "--help") == 0 || strcmp(word, "-h") == 0) {
            print_help(command);
            *status = 0;
            return false;
        } else {
            error = take_word(&parser, word);
        }
    }
    if (error)
        *status = usage_error(command, error);
    return !error;
}

int usage_error(const struct command_spec *command, struct error *error)
{
    /* Every other status of a command that runs another may be that one's. */
    const int status = fail(error, command->runs_command ? EXIT_RECORD_FAILED : EXIT_USAGE);
    fprintf(stderr, "Try 'sprof %s --help'.\n", command->name);
    return status;
}
