#include <fcntl.h>
#include <stdio.h>
#include <unistd.h>

#include "cli/commands.h"
#include "cli/messages.h"
#include "config.h"
#include "format/base/alloc.h"
#include "format/base/spelling.h"

static const struct command_spec *const commands[] = {
    &record_command, &report_command, &annotate_command, &diff_command, &convert_command,
    &info_command,   &top_command,    &agent_command,    &serve_command};

static void print_overview(FILE *out)
{
    fputs("Usage: sprof COMMAND [OPTIONS]\n\nA sampling profiler for Linux.\n\nCommands:\n", out);
    for (size_t i = 0; i < ARRAY_SIZE(commands); i++)
        fprintf(out, "  %-10s%s\n", commands[i]->name, commands[i]->summary);
    fputs("\nTo begin:\n  sprof record -- PROGRAM [ARG...]\n  sprof report\n\n"
          "'sprof COMMAND --help' lists a command's options.\n",
          out);
}

static int dispatch(const char *name, char **arguments)
{
    struct spelling closest = spelling_begin(name);
    for (size_t i = 0; i < ARRAY_SIZE(commands); i++) {
        if (strcmp(name, commands[i]->name) == 0)
            return commands[i]->run(arguments);
        spelling_consider(&closest, commands[i]->name);
    }
    if (closest.best)
        say("unknown command '%s'; did you mean '%s'?", name, closest.best);
    else
        say("unknown command '%s'; 'sprof --help' lists the commands", name);
    return EXIT_USAGE;
}

/* Otherwise a file that we open could take a closed stream's place, and receive our messages. */
static void reserve_standard_streams(void)
{
    for (int fd = STDIN_FILENO; fd <= STDERR_FILENO; fd++)
        if (fcntl(fd, F_GETFD) < 0)
            open("/", O_PATH | O_CLOEXEC);
}

int main(int argc, char **argv)
{
    reserve_standard_streams();
    keep_freed_memory();
    if (argc < 2) {
        print_overview(stderr);
        return EXIT_USAGE;
    }
    if (strcmp(argv[1], "--version") == 0 || strcmp(argv[1], "-V") == 0) {
        puts(PACKAGE_STRING);
        return EXIT_SUCCESS;
    }
    if (strcmp(argv[1], "help") != 0 && strcmp(argv[1], "--help") != 0 &&
        strcmp(argv[1], "-h") != 0)
        return dispatch(argv[1], argv + 2);
    if (argc > 2)
        return dispatch(argv[2], (char *[]){(char[]){"--help"}, NULL});
    print_overview(stdout);
    return EXIT_SUCCESS;
}
