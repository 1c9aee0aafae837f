/* The recorder's tables must not grow with all that a long session has ever seen. */
#include <fcntl.h>
#include <unistd.h>

#include "format/base/clock.h"
#include "format/base/file.h"
#include "record/runtime/runtimes.h"
#include "symbol/module/address_spaces.h"
#include "tests/unit/unit.h"

static const struct script_function *keep_numbered(struct script_functions *functions,
                                                   struct function_generation *held, int number)
{
    AUTO_FREE char *name = xasprintf("%01000d", number);
    const struct script_function *kept = script_functions_keep(
        functions, held,
        (struct script_function){.language = &language_python, .name = name, .file = "a.py"});
    assert_string_equal(kept->name, name);
    return kept;
}

TEST(script_functions_keep_their_names_for_ever_in_little_room)
{
    CLEANUP(script_functions_deinit) struct script_functions functions = {0};
    struct function_generation *held = NULL;
    for (int number = 0; number < 40000; number++) {
        script_functions_enter(&functions, &held);
        keep_numbered(&functions, held, number);
        if (number % 500 == 0)
            script_functions_tidy(&functions, UINT64_MAX);
        assert_in_range(functions.generations.count, 1, 2);
    }
}

TEST(script_functions_outlast_their_readers_and_samples)
{
    CLEANUP(script_functions_deinit) struct script_functions functions = {0};
    struct function_generation *held = NULL;
    script_functions_enter(&functions, &held);
    const uint64_t sample_time = clock_now();
    for (int number = 0; number <= (int)(GENERATION_BYTES / 1000); number++)
        keep_numbered(&functions, held, number);
    for (int round = 0; round < 3; round++)
        script_functions_tidy(&functions, UINT64_MAX);
    assert_int_equal(functions.generations.count, 1);
    script_functions_enter(&functions, &held);
    for (int round = 0; round < 3; round++)
        script_functions_tidy(&functions, sample_time);
    assert_int_equal(functions.generations.count, 2);
    script_functions_tidy(&functions, UINT64_MAX);
    assert_int_equal(functions.generations.count, 1);
}

/* As if a process had mapped a file that nobody has seen before: the vDSO, with padding. */
static struct file_identity map_new_file(struct binaries *binaries, struct runtimes *runtimes,
                                         struct address_spaces *spaces, const char *folder,
                                         uint32_t pid)
{
    AUTO_FREE char *path = xasprintf("%s/%u", folder, pid);
    AUTO_CLOSE int fd = open(path, O_WRONLY | O_CREAT | O_CLOEXEC, 0600);
    const struct cursor image = own_vdso();
    struct stat status;
    assert_int_equal(fd_write_all(fd, image.at, image.left), 0);
    assert_int_equal(ftruncate(fd, (off_t)(image.left + pid)), 0);
    assert_int_equal(fstat(fd, &status), 0);
    struct event event = {
        .kind = EVENT_MAP,
        .pid = pid,
        .tid = (uint32_t)getpid(),
        .time = clock_now(),
        .map = {.start = 4096, .end = 8192, .path = path, .inode = status.st_ino}};
    binaries_identify(binaries, &event);
    unlink(path);
    runtimes_notice(runtimes, &event);
    address_spaces_apply(spaces, &(struct event){.kind = EVENT_THREAD, .pid = pid, .tid = pid});
    address_spaces_apply(spaces, &event);
    return event.map.identity;
}

TEST(binaries_of_ended_processes_are_forgotten)
{
    char folder[] = "/tmp/sprof-test-XXXXXX";
    assert_non_null(mkdtemp(folder));
    struct binaries *binaries = binaries_create();
    struct runtimes *runtimes = runtimes_create(binaries);
    CLEANUP(address_spaces_deinit) struct address_spaces spaces = {0};
    const struct file_identity running = map_new_file(binaries, runtimes, &spaces, folder, 1),
                               unsampled = map_new_file(binaries, runtimes, &spaces, folder, 2);
    close(binaries_take_file(binaries, &running));
    address_spaces_apply(&spaces, &(struct event){.kind = EVENT_EXIT, .pid = 2, .tid = 2});
    for (uint32_t pid = 3; pid <= 1500; pid++) {
        const struct file_identity identity =
            map_new_file(binaries, runtimes, &spaces, folder, pid);
        assert_int_equal(close(binaries_take_file(binaries, &identity)), 0);
        address_spaces_apply(&spaces, &(struct event){.kind = EVENT_EXIT, .pid = pid, .tid = pid});
        if (pid % 500)
            continue;
        assert_true(runtimes_binary_count(runtimes) >= 500);
        binaries_sweep(binaries, &spaces);
        runtimes_sweep(runtimes);
        assert_in_range(binaries_size(binaries), 2, 300);
        assert_in_range(runtimes_binary_count(runtimes), 2, 300);
    }
    assert_true(binaries_layout(binaries, &running).count > 0);
    assert_int_equal(close(binaries_take_file(binaries, &unsampled)), 0);
    runtimes_destroy(runtimes);
    binaries_destroy(binaries);
    rmdir(folder);
}

TEST(a_file_whose_status_keeps_changing_is_held_open_once)
{
    CLEANUP(file_versions_deinit) struct file_versions versions = {0};
    struct stat status;
    assert_int_equal(stat("/proc/self/exe", &status), 0);
    for (uint32_t change = 1; change <= 3; change++) {
        status.st_ctim.tv_sec++;
        assert_int_equal(file_versions_examine(&versions, "/proc/self/exe", &status), change);
        assert_int_equal(versions.open_versions.count, 1);
        assert_true(file_versions_peek(&versions, &versions.by_version.items[1].identity) >= 0);
    }
}
