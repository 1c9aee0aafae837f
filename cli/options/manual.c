#include <stdio.h>

#include "cli/options/describe.h"
#include "config.h"

static void put_roff(const char *text, size_t length)
{
    fputs("\\&", stdout); /* a line must not begin like a request */
    for (const char *at = text; at < text + length; at++) {
        if (*at == '-' || *at == '\'' || *at == '\\')
            fputs(*at == '-' ? "\\-" : *at == '\'' ? "\\(aq" : "\\e", stdout);
        else
            putchar(*at);
    }
}

static void put_text(const char *before, const char *text, const char *after)
{
    fputs(before, stdout);
    put_roff(text, strlen(text));
    fputs(after, stdout);
}

static void begin_page(const char *command, const char *summary)
{
    const char *joint = command[0] ? "\\-" : "";
    printf(".TH sprof%s%s 1 \"\" \"" PACKAGE_STRING "\"\n.nh\n.ad l\n.SH NAME\nsprof%s%s", joint,
           command, joint, command);
    put_text(" \\- ", summary, "\n.SH SYNOPSIS\n");
}

static void put_option(const struct option_spec *spec)
{
    puts(".TP");
    if (spec->letter)
        printf("\\fB\\-%c\\fR%s", spec->letter, spec->name ? ", " : "");
    if (spec->name)
        put_text("\\fB\\-\\-", spec->name, "\\fR");
    if (spec->argument)
        put_text(" \\fI", spec->argument, "\\fR");
    put_text("\n", spec->help, "\n");
}

void describe_command_page(const struct command_spec *command)
{
    begin_page(command->name, command->summary);
    for (const char *form = command->usage; *form; form += *form == '\n') {
        const size_t length = strcspn(form, "\n");
        printf(".B sprof %s\n", command->name);
        put_roff(form, length);
        puts("\n.br");
        form += length;
    }
    puts(".SH OPTIONS");
    for (const struct option_group *const *group = command->groups; *group; group++) {
        put_text(".SS ", (*group)->title, "\n");
        OPTIONS_FOR (spec, *group)
            if (spec->help)
                put_option(spec);
    }
    if (command->reads_environment)
        put_text(".SH ENVIRONMENT\n", ENVIRONMENT_HELP, "\n");
    puts(".SH EXIT STATUS");
    puts(command->operands == OPERANDS_COMMAND
             ? "That of the command; 127 if it is not found, 126 if it is not executable, and 125 "
               "if sprof fails."
             : "0, or 1 for a failure, or 2 for wrong options.");
    puts(".SH SEE ALSO\n.BR sprof (1)");
}

void describe_overview_page(const struct command_spec *const *commands)
{
    static const char *const variables[][2] = {
        {"XDG_CACHE_HOME", "Holds the folder sprof, which can be deleted at any time."},
        {"SPROF_STORE_MB", "The size of its copies of recorded binaries (2048); 0 keeps none."},
        {"SPROF_CACHE_MB", "The size of its finished profiles (256); 0 keeps none."},
        {"DEBUGINFOD_URLS", "Servers to ask for missing debug files."},
        {"NO_COLOR", "Turns colours off."},
    };
    begin_page("", "a sampling profiler for Linux");
    puts(".B sprof\nCOMMAND [OPTIONS]\n.SH DESCRIPTION\n"
         "sprof samples a program's whole stacks, with native, kernel, JIT, Java, JavaScript, PHP, "
         "Python and Ruby frames, "
         "and shows where it ran or waited. To begin:\n"
         ".PP\n.nf\n    sprof record \\-\\- PROGRAM [ARG...]\n    sprof report\n.fi\n.SH COMMANDS");
    for (; *commands; commands++) {
        printf(".TP\n.BR sprof\\-%s (1)\n", (*commands)->name);
        put_text("", (*commands)->summary, ".\n");
    }
    puts(".SH ENVIRONMENT");
    for (size_t i = 0; i < ARRAY_SIZE(variables); i++)
        printf(".TP\n.B %s\n%s\n", variables[i][0], variables[i][1]);
    put_text(".SH SEE ALSO\nThe manual is in ", DOCDIR, ".\n");
}
