#include "format/base/clock.h"
#include "record/capture/process_watch.h"
#include "record/proc/process_facts.h"
#include "report/query/owners/short_commands.h"
#include "report/resolve/threads.h"
#include "tests/unit/unit.h"

#define FLAGS " -quiet -imultiarch x86_64-linux-gnu -D_GNU_SOURCE "

TEST(a_command_line_is_cut_to_what_tells_it_apart)
{
    static const char *const cases[][2] = {
        {"/usr/bin/make -j4", "make -j4"},
        {"/lib/cc1 -MD a.d -MF .deps/a.Tpo" FLAGS "../src/a.c -dumpbase-ext .c -o /tmp/ccAb12Cd.s",
         "cc1 ... a.c"},
        {"/lib/cc1" FLAGS "b.c -O0", "cc1 ... b.c -O0"},
        {"/lib/cc1" FLAGS "b.c -O2", "cc1 ... b.c -O2"},
        {"/lib/cc1" FLAGS "/work/net/util.c", "cc1 ... net/util.c"},
        {"/lib/cc1" FLAGS "/work/disk/util.c", "cc1 ... disk/util.c"},
        {"as --64 -o a.o /tmp/ccAb12Cd.s", "as ... -o a.o"},
        {"python3 -u /srv/manage.py" FLAGS "--port 80", "python3 ... manage.py ... --port 80"},
        {"python3 -u /srv/manage.py" FLAGS "--port 81", "python3 ... manage.py ... --port 81"},
        {"postgres: shop shop [local] UPDATE", "postgres: shop shop [local] UPDATE"},
        {"", "[unknown]"},
    };
    AUTO_PROFILE struct profile profile;
    profile_init(&profile, false);
    for (uint32_t i = 0; i < ARRAY_SIZE(cases); i++)
        profile_add_process(&profile, i + 1, 0);
    for (size_t i = 0; i < ARRAY_SIZE(cases); i++)
        profile.processes.items[i + 1].command_line = profile_string(&profile, cases[i][0]);
    CLEANUP(short_commands_deinit) struct short_commands commands;
    short_commands_init(&commands, &profile, 40);
    for (uint32_t i = 0; i < ARRAY_SIZE(cases); i++)
        assert_string_equal(short_command_of(&commands, i + 1), cases[i][1]);
}

TEST(the_cgroup_is_that_of_the_hierarchy_in_use)
{
    static const char *const cases[][2] = {
        {"0::/system.slice/a:b.service\n", "/system.slice/a:b.service"},
        {"3:cpu:/low\n1:name=systemd:/unit\n0::/\n", "/unit"},
        {"3:cpu:/low\n0::/job (deleted)\n", "/job"},
        {"3:cpu:/\n0::/\n", "/"},
        {"nonsense\n", ""},
    };
    for (size_t i = 0; i < ARRAY_SIZE(cases); i++) {
        AUTO_FREE char *lines = xstrdup(cases[i][0]);
        AUTO_BUF struct buf path = {0};
        cgroup_choose_path(lines, &path);
        assert_string_equal(buf_text(&path), cases[i][1]);
    }
}

static void show(struct process_watch *watch, enum event_kind kind, uint32_t pid, uint64_t time)
{
    assert_true(process_watch_settle(
        watch, &(struct event){.kind = kind, .pid = pid, .tid = pid, .time = time}));
}

static bool takes(struct process_watch *watch, uint64_t since, const char *line, uint64_t stack)
{
    return process_watch_settle(watch, &(struct event){.kind = EVENT_PROCESS,
                                                       .pid = 7,
                                                       .time = since + 10,
                                                       .process = {.command_line = line,
                                                                   .cgroup = "/",
                                                                   .read_since = since,
                                                                   .first_stack = stack}});
}

TEST(a_reading_counts_only_for_the_program_that_it_was_of)
{
    CLEANUP(process_watch_deinit) struct process_watch watch;
    process_watch_init(&watch, NULL, true);
    process_watch_stop(&watch);
    show(&watch, EVENT_EXEC, 7, 100);
    assert_false(takes(&watch, 95, "the one before", 1));
    assert_true(takes(&watch, 110, "sh", 2));
    assert_false(takes(&watch, 120, "sh", 2));
    show(&watch, EVENT_SAMPLE, 7, 140);
    assert_true(takes(&watch, 150, "a title", 2));
    assert_false(takes(&watch, 160, "an exec that is not known yet", 3));
    show(&watch, EVENT_THREAD, 7, 200);
    assert_false(takes(&watch, 195, "the pid's last owner", 2));
}

TEST(processes_that_come_and_go_are_forgotten)
{
    CLEANUP(process_watch_deinit) struct process_watch watch;
    process_watch_init(&watch, NULL, true);
    CLEANUP(live_threads_deinit) struct live_threads threads = {0};
    struct profile *window = profile_create(true);
    for (uint32_t pid = 2; pid < 1000; pid++) {
        AUTO_FREE char *line = xasprintf("job %u", pid);
        const struct event events[] = {
            {EVENT_THREAD, pid, pid, pid * SECOND, .parent = {pid - 1, pid - 1}},
            {EVENT_PROCESS, pid, pid, pid * SECOND, .process = {.command_line = line}},
            {EVENT_EXIT, pid - 1, pid - 1, pid * SECOND, .text = NULL}};
        show(&watch, EVENT_THREAD, pid, pid * SECOND);
        for (size_t i = 0; i < ARRAY_SIZE(events); i++)
            live_threads_apply(&threads, window, &events[i]);
        struct profile *next = profile_create(true);
        struct stack_copier copier;
        stack_copier_init(&copier, next, window);
        live_threads_move(&threads, &copier);
        stack_copier_deinit(&copier);
        profile_destroy(window);
        window = next;
    }
    assert_in_range(watch.known.count, 1, 50);
    assert_in_range(window->processes.count, 2, 4);
    assert_in_range(strtab_count(&threads.processes.texts), 2, 4);
    profile_destroy(window);
}
