/* Sources, attributes and languages, from events through a file to a profile and a packed file. */
#include <stdio.h>
#include <sys/mman.h>
#include <unistd.h>

#include "format/base/file.h"
#include "format/event/reader.h"
#include "format/event/writer.h"
#include "format/profile/attributes.h"
#include "format/profile/packed.h"
#include "format/profile/values.h"
#include "report/resolve/resolver.h"
#include "tests/unit/unit.h"

static const struct source clock_source = {SOURCE_CLOCK, "cpu-clock", UNIT_OF_TIME, 1000, 1000000};
static const struct source faults = {SOURCE_COUNTER, "page-faults", UNIT_OF_EVENTS, 0, 10};

static int write_recording(const struct source_list *sources, const struct sample_event *samples,
                           size_t count)
{
    const int fd = memfd_create("recording", 0);
    CLEANUP(writer_deinit) struct writer writer;
    writer_init(&writer, fd, arch_default());
    CLEANUP(chunker_deinit) struct chunker chunker;
    chunker_init(&chunker, arch_default(), &writer.sink);
    assert_succeeds(chunker_add(
        &chunker, &(struct event){.kind = EVENT_START, .start.sources = sources}, NULL));
    for (size_t i = 0; i < count; i++) {
        const struct event event = {
            .kind = EVENT_SAMPLE, .pid = 1, .tid = 1, .time = i, .sample = samples[i]};
        assert_succeeds(chunker_add(&chunker, &event, NULL));
        if (i % 3 == 2)
            assert_succeeds(chunker_flush(&chunker));
    }
    assert_succeeds(chunker_flush(&chunker));
    return fd;
}

/* Reads a file of either content, and closes it. Returns its feature bits. */
static uint32_t load(int fd, struct profile *profile)
{
    uint32_t features = 0;
    assert_int_equal(pread(fd, &features, sizeof features, 16), sizeof features);
    lseek(fd, 0, SEEK_SET);
    CLEANUP(input_close) struct input input = {.fd = fd};
    struct container_header header;
    assert_succeeds(container_read_header(&input, &header));
    profile_init(profile, false);
    if (header.content == CONTENT_PACKED) {
        assert_succeeds(packed_read(&input, PACKED_WHOLE_ONLY, profile));
        return features;
    }
    struct resolver *resolver =
        resolver_create(profile, header.arch, &(struct resolver_options){0});
    assert_succeeds(recording_read(&input, &header, true, resolver_sink(resolver)));
    resolver_finish(resolver);
    resolver_destroy(resolver);
    return features;
}

static uint32_t repack(struct profile *profile)
{
    struct output out = {.fd = memfd_create("packed", 0)};
    packed_write(profile, PACKED_FAST, &out);
    assert_int_equal(output_finish(&out), 0);
    profile_deinit(profile);
    return load(out.fd, profile);
}

static int64_t total_of(const struct profile *profile, enum value_role role)
{
    const size_t value = profile_value_with_role(profile, role);
    assert_int_not_equal(value, NO_VALUE);
    return profile_total(profile, value);
}

TEST(each_source_has_its_own_value_and_period)
{
    const struct source_list sources = {3, {clock_source, faults, source_of_waits(&clock_source)}};
    const struct sample_event samples[] = {
        {.weight = 2000000},
        {.weight = 30, .source = 1},
        {.weight = 5000000, .source = 2, .flags = SAMPLE_BLOCKED},
        {.weight = 10, .source = 1}};
    AUTO_PROFILE struct profile profile;
    assert_int_equal(load(write_recording(&sources, samples, ARRAY_SIZE(samples)), &profile),
                     FEATURE_SOURCES);
    for (int trip = 0; trip < 2; trip++) {
        assert_int_equal(total_of(&profile, VALUE_CPU), 2000000);
        assert_int_equal(total_of(&profile, VALUE_EVENT), 40);
        assert_int_equal(total_of(&profile, VALUE_WAIT), 5000000);
        assert_int_equal(total_of(&profile, VALUE_WALL), 7000000);
        assert_int_equal(total_of(&profile, VALUE_PERIODS), 2 + 5);
        assert_int_equal(
            profile_period_of(&profile, profile_value_with_role(&profile, VALUE_EVENT)), 10);
        assert_int_equal(profile.quality.figures[QUALITY_SAMPLED_CPU_TIME], 2000000);
        assert_int_equal(repack(&profile), FEATURE_VALUE_ROLES);
    }
    profile_drop_waiting(&profile);
    assert_int_equal(profile.value_count, 3);
    assert_int_equal(total_of(&profile, VALUE_EVENT), 40);
}

TEST(what_the_first_release_could_record_needs_no_feature)
{
    const struct source_list usual[] = {
        {1, {clock_source}}, {1, {faults}}, {2, {clock_source, source_of_waits(&clock_source)}}};
    for (size_t i = 0; i < ARRAY_SIZE(usual); i++) {
        AUTO_PROFILE struct profile profile;
        assert_int_equal(
            load(write_recording(&usual[i], &(struct sample_event){.weight = 10}, 1), &profile), 0);
        assert_int_equal(repack(&profile), 0);
        assert_int_equal(profile_total(&profile, profile_sampled_value(&profile)), 10);
        assert_int_equal(profile_has_waits(&profile), usual[i].count == 2);
    }
}

TEST(the_most_sources_keep_their_values_apart)
{
    struct source_list sources = {0};
    struct sample_event samples[MAX_SOURCES];
    char names[MAX_SOURCES][16];
    for (uint32_t i = 0; i < MAX_SOURCES; i++) {
        snprintf(names[i], sizeof names[i], "event%u", i);
        source_list_add(&sources, (struct source){SOURCE_COUNTER, names[i], UNIT_OF_EVENTS, 0, 1});
        samples[i] = (struct sample_event){.weight = 100 + i, .source = i};
    }
    AUTO_PROFILE struct profile profile;
    load(write_recording(&sources, samples, MAX_SOURCES), &profile);
    assert_int_equal(repack(&profile), FEATURE_VALUE_ROLES);
    for (size_t i = 0, value; i < MAX_SOURCES; i++) {
        assert_true(profile_find_value(&profile, names[i], &value));
        assert_int_equal(profile_total(&profile, value), 100 + i);
    }
}

TEST(samples_are_summed_by_their_attributes)
{
    const struct attribute items[] = {{ATTRIBUTE_TEXT, "tenant", "a", 0},
                                      {ATTRIBUTE_NUMBER, "size", "bytes", -5},
                                      {ATTRIBUTE_TEXT, "tenant", "a", 0}};
    const struct attribute_set one = attribute_set_of(items, 1), both = attribute_set_of(items, 2),
                               reversed = attribute_set_of(items + 1, 2);
    const struct sample_event samples[] = {{.weight = 1, .attributes = &one},
                                           {.weight = 2},
                                           {.weight = 4, .attributes = &one},
                                           {.weight = 8, .attributes = &both},
                                           {.weight = 16, .attributes = &reversed},
                                           {.weight = 32, .attributes = &one},
                                           {.weight = 64}};
    AUTO_PROFILE struct profile profile;
    assert_int_equal(
        load(write_recording(&(struct source_list){1, {faults}}, samples, ARRAY_SIZE(samples)),
             &profile),
        0);
    assert_int_equal(repack(&profile), 0);
    const int64_t by_attribute_count[] = {2 + 64, 1 + 4 + 32, 8 + 16};
    assert_int_equal(profile.samples.count, 3);
    for (size_t i = 0; i < profile.samples.count; i++)
        assert_int_equal(profile_values(&profile, i)[profile.default_value],
                         by_attribute_count[profile_attribute_count(
                             &profile, profile_attributes_of(&profile, i))]);
    const struct profile_attribute size =
        profile_attribute_at(&profile, profile_attributes_of(&profile, 2), 1);
    assert_string_equal(profile_text(&profile, size.key), "size");
    assert_string_equal(profile_text(&profile, size.text), "bytes");
    assert_int_equal(size.number, -5);
}

static bool has_function(const struct profile *profile, const char *name)
{
    VEC_FOR (function, &profile->functions)
        if (strcmp(profile_text(profile, function->name), name) == 0)
            return true;
    return false;
}

TEST(a_language_may_be_given_by_name_and_an_unknown_one_costs_only_its_frames)
{
    const struct language later = {.name = "cobol", .number = LANGUAGE_BY_NAME},
                          named = {.name = "ruby", .number = LANGUAGE_BY_NAME};
    struct script_function functions[] = {{0, &later, 1, "PAYROLL", "a.cob"},
                                          {0, &language_python, 1, "feed", "a.py"},
                                          {0, &named, 1, "each", "a.rb"}};
    struct script_frame frames[ARRAY_SIZE(functions)];
    for (size_t i = 0; i < ARRAY_SIZE(functions); i++) {
        functions[i].key = script_function_key(&functions[i]);
        frames[i] = (struct script_frame){.function = &functions[i]};
    }
    const struct sample_event samples[] = {
        {.weight = 1, .script_count = 2, .scripts = {{1, &frames[0]}, {1, &frames[2]}}},
        {.weight = 2, .script_count = 2, .scripts = {{1, &frames[1]}, {1, &frames[0]}}},
    };
    AUTO_PROFILE struct profile profile;
    assert_int_equal(
        load(write_recording(&(struct source_list){1, {faults}}, samples, 2), &profile), 0);
    assert_true(has_function(&profile, "feed") && has_function(&profile, "each") &&
                !has_function(&profile, "PAYROLL"));
    assert_int_equal(total_of(&profile, VALUE_EVENT), 3);
    assert_int_equal(profile.quality.figures[QUALITY_DAMAGED_BYTES] +
                         profile.quality.figures[QUALITY_CUT_BYTES],
                     0);
    assert_int_equal(profile.notes.count, 1);
    assert_non_null(strstr(profile_text(&profile, profile.notes.items[0]), "(cobol)"));
}
