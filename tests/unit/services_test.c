/* Telling a host's services apart, and keeping their series few. */
#include <stdio.h>

#include "format/base/text.h"
#include "format/profile/attributes.h"
#include "format/profile/cgroup_path.h"
#include "format/profile/processes.h"
#include "format/profile/values.h"
#include "report/net/series.h"
#include "tests/unit/unit.h"

#define ID "4f1c0123456789ab0123456789ab0123456789ab0123456789ab0123456789ab"
#define OUTER "9999999999999999999999999999999999999999999999999999999999999999"
#define NAMED "container-4f1c01234567"
#define POD "0e2c7a1b-55aa-4c0d-9f3e-a1b2c3d4e5f6"
#define POD_SLICE "kubepods-burstable-pod0e2c7a1b_55aa_4c0d_9f3e_a1b2c3d4e5f6.slice"
#define KUBEPODS "/kubepods.slice/kubepods-burstable.slice/" POD_SLICE
#define USER "/user.slice/user-1000.slice/user@1000.service"

TEST(a_cgroups_path_tells_its_unit_container_pod_and_service)
{
    static const struct {
        const char *path, *unit, *container, *pod, *service;
    } cases[] = {
        {"", "", "", "", ""},
        {"/", "", "", "", ""},
        {"/batch/night", "", "", "", ""},
        {"/system.slice", "", "", "", ""},
        {"/.service", "", "", "", ""},
        {"/init.scope", "init.scope", "", "", "init"},
        {"/system.slice/k3s.service", "k3s.service", "", "", "k3s"},
        {"/system.slice/shop.v2.service/jobs/a.scope", "shop.v2.service", "", "", "shop.v2"},
        {"/system.slice/_cpu.service", "cpu.service", "", "", "cpu"},
        {"/../../system.slice/shop.service", "shop.service", "", "", "shop"},
        {"/system.slice/system-pg.slice/pg@15-main.service", "pg@15-main.service", "", "", "pg"},
        {"/system.slice/run-u17.service", "run-u17.service", "", "", ""},
        {"/user.slice/user-1000.slice/session-42.scope", "session-42.scope", "", "", ""},
        {USER "/session.slice/pipewire.service", "pipewire.service", "", "", "pipewire"},
        {USER "/app.slice/app-gnome-gimp-1234.scope", "app-gnome-gimp-1234.scope", "", "", ""},
        {"/docker/" ID, "", ID, "", NAMED},
        {"/docker/" ID "0", "", "", "", ""},
        {"/docker/" ID ".old", "", "", "", ""},
        {"/system.slice/docker-" ID ".scope", "docker-" ID ".scope", ID, "", NAMED},
        {"/docker/" ID "/system.slice/cron.service", "", ID, "", NAMED},
        {"/docker/" OUTER "/docker/" ID, "", ID, "", NAMED},
        {"/system.slice/docker.service/docker/" ID, "docker.service", ID, "", NAMED},
        {"/default/" ID, "", ID, "", NAMED},
        {"/libpod_parent/libpod-" ID, "", ID, "", NAMED},
        {USER "/user.slice/libpod-" ID ".scope/container", "libpod-" ID ".scope", ID, "", NAMED},
        {"/machine.slice/libpod-conmon-" ID ".scope", "libpod-conmon-" ID ".scope", "", "", ""},
        {"/system.slice/shop.service/libpod-payload-" ID, "shop.service", ID, "", "shop"},
        {"/kubepods/burstable/pod" POD "/" ID, "", ID, POD, NAMED},
        {"/kubepods/pod" POD "/crio-" ID, "", ID, POD, NAMED},
        {"/kubepods/pod0123456789abcdef0123456789abcdef/" ID, "", ID,
         "0123456789abcdef0123456789abcdef", NAMED},
        {"/kubepods/podcast", "", "", "", ""},
        {KUBEPODS "/cri-containerd-" ID ".scope", "cri-containerd-" ID ".scope", ID, POD, NAMED},
        {KUBEPODS "/crio-" ID ".scope/container", "crio-" ID ".scope", ID, POD, NAMED},
        {KUBEPODS "/crio-conmon-" ID ".scope", "crio-conmon-" ID ".scope", "", POD, ""},
        {"/system.slice/k3s.service/" POD_SLICE ":cri-containerd:" ID, "k3s.service", ID, POD,
         NAMED},
    };
    for (size_t i = 0; i < ARRAY_SIZE(cases); i++) {
        const struct cgroup_owner owner = cgroup_owner_of(cases[i].path);
        assert_string_equal(owner.unit, cases[i].unit);
        assert_string_equal(owner.container, cases[i].container);
        assert_string_equal(owner.pod, cases[i].pod);
        assert_string_equal(owner.service, cases[i].service);
    }
    AUTO_FREE char *endless = xasprintf("/%0*d.service", NAME_MAX, 1);
    assert_string_equal(cgroup_owner_of(endless).unit, "");
}

struct made_up {
    const char *command, *cgroup;
    uint32_t parent_pid;
    uint64_t age;
    bool is_in_kernel;
    uint32_t attributes;
    int64_t extra_periods;
};

static void begin_window(struct profile *window)
{
    profile_init(window, true);
    profile_add_value_type(window, "samples", "count", VALUE_PERIODS);
}

static void add_sample(struct profile *window, struct made_up sample)
{
    const uint32_t pid = 100 + (uint32_t)window->samples.count;
    const uint32_t process = profile_process(
        window, (struct profile_process){.pid = pid,
                                         .name = profile_string(window, sample.command),
                                         .parent_pid = sample.parent_pid,
                                         .cgroup = profile_string(window, sample.cgroup),
                                         .birth = 1,
                                         .end = 1 + sample.age});
    const uint32_t module = profile_module(window, sample.is_in_kernel ? KERNEL_MODULE : "/a", "");
    const uint32_t stack = profile_stack(window, 0, profile_add_location(window, module, 0));
    profile_add_attributed_sample(
        window, (struct profile_sample){0, profile_thread(window, process, pid, 0), stack},
        sample.attributes, (const int64_t[]){1 + sample.extra_periods});
}

static const char *label_of(const struct profile *window, size_t sample, enum service_label label)
{
    return service_label_in(window, profile_attributes_of(window, sample), label);
}

TEST(a_sample_is_named_for_its_unit_or_container_or_else_its_command)
{
    AUTO_PROFILE struct profile window;
    begin_window(&window);
    const struct attribute given = {.key = SERVICE_LABEL, .text = "given"};
    const struct attribute_set set = attribute_set_of(&given, 1);
    add_sample(&window, (struct made_up){"nginx", .cgroup = "/system.slice/shop.service"});
    add_sample(&window, (struct made_up){"nginx", .cgroup = "/docker/" ID});
    add_sample(&window, (struct made_up){"make", .cgroup = "/user.slice/session-3.scope"});
    add_sample(&window, (struct made_up){"kworker/0:1", .cgroup = "/", 2, .is_in_kernel = true});
    add_sample(&window, (struct made_up){"modprobe", .cgroup = "/", 2});
    add_sample(&window, (struct made_up){0});
    add_sample(&window, (struct made_up){"nginx", .cgroup = "/shop.service",
                                         .attributes = profile_take_attributes(&window, &set)});
    profile_label_services(&window);
    const char *const names[] = {"shop", NAMED, "make", "kernel", "modprobe", "unknown", "given"};
    for (size_t i = 0; i < ARRAY_SIZE(names); i++)
        assert_string_equal(label_of(&window, i, LABEL_OF_SERVICE), names[i]);
    assert_string_equal(label_of(&window, 0, LABEL_OF_CGROUP), "/system.slice/shop.service");
    assert_string_equal(label_of(&window, 1, LABEL_OF_CONTAINER), ID);
    assert_string_equal(label_of(&window, 6, LABEL_OF_UNIT), "shop.service");
    assert_int_equal(profile_attribute_count(&window, profile_attributes_of(&window, 6)), 3);
}

/* Divides and frees the window. Gives each sample's labels as text, which `seen` keeps. */
static void divide(struct series_leases *leases, uint64_t now, struct profile *window,
                   struct strtab *seen, text_vec *labels)
{
    CLEANUP(series_vec_deinit) series_vec all = {0};
    profile_label_services(window);
    series_divide(leases, now, window, &(struct pyroscope_labels){0}, &all);
    labels->count = 0;
    VEC_EXTEND_TO(labels, window->samples.count);
    struct strtab distinct = {0};
    VEC_FOR (series, &all) {
        AUTO_BUF struct buf text = {0};
        VEC_FOR (label, &series->labels.all)
            buf_printf(&text, text.size ? " %s" : "%s", label->value);
        assert_true(strtab_add(&distinct, buf_text(&text)));
        VEC_FOR (sample, &series->samples) {
            assert_null(labels->items[*sample]);
            labels->items[*sample] = strtab_keep(seen, buf_text(&text));
        }
    }
    VEC_FOR (text, labels)
        assert_non_null(*text);
    strtab_deinit(&distinct);
    profile_deinit(window);
}

static void add_jobs(struct profile *window, int first, int count)
{
    for (int i = first; i < first + count; i++) {
        AUTO_FREE char *command = xasprintf("job%d", i);
        AUTO_FREE char *cgroup = xasprintf(i % 2 ? "/run-r%d.scope" : "/docker/%064d", i);
        add_sample(window, (struct made_up){command, .cgroup = cgroup});
    }
}

TEST(endless_jobs_neither_flood_the_server_nor_keep_out_a_service)
{
    CLEANUP(series_leases_deinit) struct series_leases leases = {0};
    CLEANUP(strtab_deinit) struct strtab seen = {0};
    AUTO_VEC text_vec labels = {0};
    struct profile window;
    for (int round = 0; round < 20; round++) {
        begin_window(&window);
        add_jobs(&window, 100 * round, 100);
        divide(&leases, SECOND * round, &window, &seen, &labels);
    }
    assert_true(leases.ran_out);
    assert_int_equal(strtab_count(&seen) - 1, MAX_LABELLED_SERIES / 2 + MAX_NAMED_SERIES / 2 + 1);
    assert_string_equal(labels.items[0], "container");
    assert_string_equal(labels.items[1], "other");

    for (int round = 0; round < 2; round++) {
        begin_window(&window);
        add_sample(&window,
                   (struct made_up){"a", .cgroup = "/shop.service", .age = YOUNG_PROCESS_AGE});
        add_jobs(&window, 5001, 1);
        divide(&leases, round ? SERIES_LEASE + 20 * SECOND : 20 * SECOND, &window, &seen, &labels);
        assert_string_equal(labels.items[0], "shop /shop.service shop.service");
        assert_string_equal(labels.items[1],
                            round ? "job5001 /run-r5001.scope run-r5001.scope" : "other");
    }
    assert_int_equal(leases.labelled.count + leases.named.count, 2);
}

TEST(the_dearest_get_the_last_series_and_a_long_label_is_cut_between_characters)
{
    CLEANUP(series_leases_deinit) struct series_leases leases = {0};
    CLEANUP(strtab_deinit) struct strtab seen = {0};
    AUTO_VEC text_vec labels = {0};
    AUTO_BUF struct buf path = {0};
    buf_add_text(&path, "/");
    while (path.size < 3000)
        buf_add_text(&path, "ü");
    struct profile window;
    begin_window(&window);
    add_jobs(&window, 0, MAX_LABELLED_SERIES);
    add_sample(&window, (struct made_up){"a", .cgroup = buf_text(&path), .extra_periods = 1});
    divide(&leases, 0, &window, &seen, &labels);
    AUTO_FREE char *expected = xasprintf("a %.2047s", buf_text(&path));
    assert_string_equal(VEC_LAST(&labels), expected);
}
