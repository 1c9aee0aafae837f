#include <stdio.h>

#include "cli/options/describe.h"

enum completion {
    COMPLETES_NOTHING,
    COMPLETES_CHOICES,
    COMPLETES_FILES,
    COMPLETES_FOLDERS,
    COMPLETES_USERS,
};

/* An argument's name tells its kind. Choices are in lower case, as in "dwarf|fp". */
/* Without a last choice such as "label:KEY", which is a form and not a word. */
static size_t length_of_words(const char *choices)
{
    const char *last = strrchr(choices, '|');
    return last && strchr(last, ':') ? (size_t)(last - choices) : strlen(choices);
}

static enum completion completion_of(const struct option_spec *spec)
{
    const char *name = spec->argument;
    if (strchr(name, '|') && strspn(name, "abcdefghijklmnopqrstuvwxyz|") >= length_of_words(name))
        return COMPLETES_CHOICES;
    if (strcmp(name, "FILE") == 0 || strcmp(name, "FIFO") == 0)
        return COMPLETES_FILES;
    if (strcmp(name, "DIR") == 0)
        return COMPLETES_FOLDERS;
    return strcmp(name, "USER") == 0 ? COMPLETES_USERS : COMPLETES_NOTHING;
}

static void put_choices(const char *before, const struct option_spec *spec, const char *after)
{
    fputs(before, stdout);
    for (const char *at = spec->argument; at < spec->argument + length_of_words(spec->argument);
         at++)
        putchar(*at == '|' ? ' ' : *at);
    fputs(after, stdout);
}

/* For inside single quotes. Those in `special` get a backslash. */
static void put_quoted(const char *text, const char *special)
{
    for (; *text; text++)
        printf(*text == '\'' ? "'\\%c'" : strchr(special, *text) ? "\\%c" : "%c", *text);
}

static void for_each_option(const struct command_spec *command,
                            void (*put)(const char *command, const struct option_spec *spec))
{
    for (const struct option_group *const *group = command->groups; *group; group++)
        OPTIONS_FOR (spec, *group)
            if (spec->help && spec->name)
                put(command->name, spec);
    put(command->name, &(struct option_spec){0, 'h', "help", NULL, "list the options"});
}

static void put_bash_name(const char *command __attribute__((unused)),
                          const struct option_spec *spec)
{
    printf(" --%s", spec->name);
}

static void put_bash_value(const char *command, const struct option_spec *spec)
{
    static const char *const flags[] = {[COMPLETES_NOTHING] = "-W ''",
                                        [COMPLETES_FILES] = "-f",
                                        [COMPLETES_FOLDERS] = "-d",
                                        [COMPLETES_USERS] = "-u"};
    if (!spec->argument)
        return;
    printf("    %s,--%s", command, spec->name);
    if (spec->letter)
        printf(" | %s,-%c", command, spec->letter);
    if (completion_of(spec) == COMPLETES_CHOICES)
        put_choices(") kind=(-W '", spec, "') ;;\n");
    else
        printf(") kind=(%s) ;;\n", flags[completion_of(spec)]);
}

void describe_for_bash(const struct command_spec *const *commands)
{
    puts("_sprof() {\n    local word=$2 before=$3 kind=(-f) command=${COMP_WORDS[1]}\n"
         "    [[ $word == = ]] && word=\n"
         "    [[ $before == = ]] && before=${COMP_WORDS[COMP_CWORD - 2]}\n"
         "    [[ $before == -- ]] && kind=(-c)\n"
         "    [[ \" ${COMP_WORDS[*]:0:COMP_CWORD} \" == *' -- '* ]] && command=\n"
         "    case $command,$word in");
    for (const struct command_spec *const *command = commands; *command; command++) {
        printf("    %s,-*) kind=(-W '", (*command)->name);
        for_each_option(*command, put_bash_name);
        puts("') ;;");
    }
    puts("    esac\n    case $command,$before in");
    for (const struct command_spec *const *command = commands; *command; command++)
        for_each_option(*command, put_bash_value);
    printf("    esac\n    ((COMP_CWORD == 1)) && kind=(-W '--help --version");
    for (; *commands; commands++)
        printf(" %s", (*commands)->name);
    puts("')\n    mapfile -t COMPREPLY < <(compgen \"${kind[@]}\" -- \"$word\")\n}\n"
         "complete -o filenames -F _sprof sprof");
}

static void put_zsh_option(const char *command __attribute__((unused)),
                           const struct option_spec *spec)
{
    static const char *const actions[] = {[COMPLETES_NOTHING] = " ",
                                          [COMPLETES_FILES] = "_files",
                                          [COMPLETES_FOLDERS] = "_files -/",
                                          [COMPLETES_USERS] = "_users"};
    printf("        '*'");
    if (spec->letter)
        printf("{-%c%s,", spec->letter, spec->argument ? "+" : "");
    printf("--%s%s%s'[", spec->name, spec->argument ? "=" : "", spec->letter ? "}" : "");
    put_quoted(spec->help, "[]:\\");
    putchar(']');
    if (spec->argument && completion_of(spec) == COMPLETES_CHOICES)
        put_choices(":value:(", spec, ")");
    else if (spec->argument)
        printf(":value:%s", actions[completion_of(spec)]);
    puts("' \\");
}

void describe_for_zsh(const struct command_spec *const *commands)
{
    puts("#compdef sprof\nif ((CURRENT == 2)); then\n    local -a names=(");
    for (const struct command_spec *const *command = commands; *command; command++) {
        printf("        '%s:", (*command)->name);
        put_quoted((*command)->summary, "");
        puts("'");
    }
    puts("    )\n    _describe command names\n    return\nfi\n"
         "shift words\n((CURRENT--))\ncase $words[1] in");
    for (; *commands; commands++) {
        printf("%s)\n    _arguments -s -S \\\n", (*commands)->name);
        for_each_option(*commands, put_zsh_option);
        puts((*commands)->operands == OPERANDS_COMMAND
                 ? "        '(-)1:program:_command_names -e' '*::argument:_normal' ;;"
                 : "        '*:file:_files' ;;");
    }
    puts("esac");
}

static void put_fish_option(const char *command, const struct option_spec *spec)
{
    static const char *const flags[] = {[COMPLETES_NOTHING] = " -x",
                                        [COMPLETES_FILES] = " -r",
                                        [COMPLETES_FOLDERS] =
                                            " -x -a '(__fish_complete_directories)'",
                                        [COMPLETES_USERS] = " -x -a '(__fish_complete_users)'"};
    printf("complete -c sprof -n '__fish_seen_subcommand_from %s' -l %s", command, spec->name);
    if (spec->letter)
        printf(" -s %c", spec->letter);
    if (spec->argument && completion_of(spec) == COMPLETES_CHOICES)
        put_choices(" -x -a '", spec, "'");
    else if (spec->argument)
        fputs(flags[completion_of(spec)], stdout);
    printf(" -d '");
    put_quoted(spec->help, "\\");
    puts("'");
}

void describe_for_fish(const struct command_spec *const *commands)
{
    for (; *commands; commands++) {
        printf("complete -c sprof -f -n __fish_use_subcommand -a %s -d '", (*commands)->name);
        put_quoted((*commands)->summary, "\\");
        puts("'");
        for_each_option(*commands, put_fish_option);
    }
}
