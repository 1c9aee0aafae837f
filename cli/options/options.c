#include "cli/options/options.h"

#include <ctype.h>
#include <stdio.h>

#include "cli/output/caller.h"
#include "cli/output/messages.h"
#include "format/base/spelling.h"
#include "format/base/text.h"

#define HELP_COLUMN 28

struct parser {
    const struct command_spec *command;
    struct option_sink *sink;
    char **rest;
    VEC(const struct option_spec *) given;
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
        OPTIONS_FOR (spec, *group)
            if (spec->help)
                print_option(spec);
    }
    if (command->reads_environment)
        puts("\n" ENVIRONMENT_HELP);
}

static struct error *unknown_option(const struct parser *parser, const char *shown)
{
    struct spelling closest = spelling_begin(shown + strspn(shown, "-"));
    for (const struct option_group *const *group = parser->command->groups; *group; group++)
        OPTIONS_FOR (spec, *group)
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
        OPTIONS_FOR (spec, *group) {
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
    VEC_PUSH(&parser->given, spec);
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

static struct error *take_variable(struct parser *parser, const struct option_group *group,
                                   const struct option_spec *spec)
{
    VEC_FOR (given, &parser->given)
        if (*given == spec)
            return NULL;
    AUTO_FREE char *name = xasprintf("SPROF_%s", spec->name);
    for (char *at = name; *at; at++)
        *at = *at == '-' ? '_' : (char)toupper((unsigned char)*at);
    static const char *const refusals[] = {"0", "no", "false"};
    const char *value = getenv(name);
    if (!value || !*value ||
        (!spec->argument && text_is_among(value, refusals, ARRAY_SIZE(refusals))))
        return NULL;
    return error_context(
        parser->sink->take(parser->sink, &(struct option){group, spec->id, value, true}), "%s",
        name);
}

static struct error *take_environment(struct parser *parser)
{
    for (const struct option_group *const *group = parser->command->groups; *group; group++)
        OPTIONS_FOR (spec, *group)
            if (spec->name && spec->help)
                TRY(take_variable(parser, *group, spec));
    return NULL;
}

static void parser_deinit(struct parser *parser)
{
    VEC_FREE(&parser->given);
}

bool options_parse(const struct command_spec *command, char **arguments, struct option_sink *sink,
                   int *status)
{
    CLEANUP(parser_deinit)
    struct parser parser = {.command = command, .sink = sink, .rest = arguments};
    struct error *error = NULL;
    for (bool options_over = false; *parser.rest && !error;) {
        const char *word = *parser.rest++;
        if (options_over || word[0] != '-' || !word[1]) {
            if (command->operands == OPERANDS_COMMAND ||
                (options_over && command->operands == OPERANDS_FILES_THEN_COMMAND)) {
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
    if (!error && command->reads_environment)
        error = take_environment(&parser);
    if (error)
        *status = usage_error(command, error);
    return !error;
}

int usage_error(const struct command_spec *command, struct error *error)
{
    caller_note_mistake();
    const int status = fail(error, command->usage_status ? command->usage_status : EXIT_USAGE);
    fprintf(stderr, "Try 'sprof %s --help'.\n", command->name);
    return status;
}
