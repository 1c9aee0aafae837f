#include <fcntl.h>
#include <stdio.h>
#include <unistd.h>

#include "cli/commands.h"
#include "cli/options/describe.h"
#include "cli/output/caller.h"
#include "cli/output/last_resort.h"
#include "cli/output/messages.h"
#include "client/protocol.h"
#include "config.h"
#include "format/base/alloc.h"
#include "format/base/spelling.h"

#if defined STANDALONE && defined __GLIBC__
#include <nss.h>
#endif

static const struct command_spec *const commands[] = {&record_command,
                                                      &report_command,
                                                      &annotate_command,
                                                      &diff_command,
                                                      &compare_command,
                                                      &convert_command,
                                                      &info_command,
                                                      &dump_command,
                                                      &top_command,
                                                      &agent_command,
                                                      &serve_command,
                                                      &list_command,
                                                      NULL};

static void print_overview(FILE *out)
{
    fputs("Usage: sprof COMMAND [OPTIONS]\n\nA sampling profiler for Linux.\n\nCommands:\n", out);
    for (size_t i = 0; commands[i]; i++)
        fprintf(out, "  %-10s%s\n", commands[i]->name, commands[i]->summary);
    fputs("\nTo begin:\n  sprof record -- PROGRAM [ARG...]\n  sprof report\n\n"
          "'sprof COMMAND --help' lists a command's options.\n",
          out);
}

static void print_version(void)
{
    puts(PACKAGE_STRING);
    if (FEATURES_BUILT[0])
        puts("Built with:" FEATURES_BUILT);
    if (FEATURES_MISSING[0])
        puts("Built without:" FEATURES_MISSING);
}

/* For the build, which makes the manual pages and completions so. */
static int describe(const char *what)
{
    static const struct {
        const char *name;
        void (*describe)(const struct command_spec *const *commands);
    } wholes[] = {{"sprof.1", describe_overview_page},
                  {"sprof", describe_for_bash},
                  {"_sprof", describe_for_zsh},
                  {"sprof.fish", describe_for_fish}};
    for (size_t i = 0; i < ARRAY_SIZE(wholes); i++) {
        if (strcmp(what, wholes[i].name) == 0) {
            wholes[i].describe(commands);
            return EXIT_SUCCESS;
        }
    }
    for (size_t i = 0; commands[i]; i++) {
        AUTO_FREE char *page = xasprintf("sprof-%s.1", commands[i]->name);
        if (strcmp(what, page) == 0) {
            describe_command_page(commands[i]);
            return EXIT_SUCCESS;
        }
    }
    say("no manual page or completion is named '%s'", what);
    return EXIT_USAGE;
}

static int dispatch(const char *name, char **arguments)
{
    struct spelling closest = spelling_begin(name);
    for (size_t i = 0; commands[i]; i++) {
        if (strcmp(name, commands[i]->name) == 0)
            return commands[i]->run(arguments);
        spelling_consider(&closest, commands[i]->name);
    }
    spelling_consider(&closest, "--help");
    spelling_consider(&closest, "--version");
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
#if defined STANDALONE && defined __GLIBC__
    /* Any other source of users would be loaded from this machine's C library, and not fit. */
    for (const char *const *table = (const char *const[]){"passwd", "group", "initgroups", NULL};
         *table; table++)
        __nss_configure_lookup(*table, "files");
#endif
    if (argc < 2) {
        print_overview(stderr);
        return EXIT_USAGE;
    }
    if (strcmp(argv[1], "--version") == 0 || strcmp(argv[1], "-V") == 0) {
        print_version();
        return EXIT_SUCCESS;
    }
    if (strcmp(argv[1], "--describe") == 0 && argc == 3)
        return describe(argv[2]);
    if (strcmp(argv[1], AWAIT_OPTION) == 0 && argc == 4)
        return last_resort_await(argv[2], argv[3]);
    if (strcmp(argv[1], CALLER_OPTION) == 0 && argc > 2 && caller_begin())
        return caller_finish(dispatch(argv[2], argv + 3));
    if (strcmp(argv[1], "help") != 0 && strcmp(argv[1], "--help") != 0 &&
        strcmp(argv[1], "-h") != 0)
        return dispatch(argv[1], argv + 2);
    if (argc > 2)
        return dispatch(argv[2], (char *[]){(char[]){"--help"}, NULL});
    print_overview(stdout);
    return EXIT_SUCCESS;
}
