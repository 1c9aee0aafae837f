/* Every format that holds a profile, and then the outputs, which trust what was loaded. */
#include <sys/mman.h>

#include "format/base/file.h"
#include "format/exchange/firefox.h"
#include "format/exchange/pprof.h"
#include "format/exchange/speedscope.h"
#include "format/profile/packed.h"
#include "report/flame/html.h"
#include "report/flame/svg.h"
#include "report/load/load.h"
#include "report/query/frame_choice.h"
#include "report/query/merge.h"
#include "report/text/answer_lines.h"
#include "report/text/folded.h"
#include "report/text/info.h"
#include "report/text/owner_report.h"
#include "report/text/text_report.h"
#include "tests/fuzz/fuzz.h"

/* One output for each input keeps the runs short. */
static void write_somehow(const struct profile *profile, size_t choice)
{
    struct output out = {.fd = OUTPUT_IN_MEMORY};
    AUTO_VEC text_vec header = {0};
    VEC_PUSH(&header, "title");
    const size_t value = profile->default_value;
    switch (choice % 10) {
    case 0:
        folded_write(profile, value, true, &out);
        break;
    case 1:
        pprof_encode_raw(profile, &header, &out.buf);
        break;
    case 2:
        packed_write(profile, PACKED_FAST, &out);
        break;
    case 3:
        svg_write(profile, &(struct svg_options){.header = &header}, &out);
        break;
    case 4:
        html_write(profile, &(struct html_options){.header = &header}, &out);
        break;
    case 5:
        firefox_write(profile, &header, &out);
        break;
    case 6:
        speedscope_write(profile, "title", true, &out);
        break;
    case 7:
        info_write_text(profile, &out.buf);
        break;
    case 8:
        (choice / 10 % 2 ? owners_write_json : owners_write_text)(
            profile,
            &(struct text_options){.value = value, .owner = GROUP_BY_PROCESS + choice / 20 % 4},
            &out);
        break;
    default:
        text_write_header(profile, &out);
        error_destroy(text_write_report(
            profile, &(struct text_options){.value = value, .tree = choice / 10 % 2}, &out));
    }
    buf_deinit(&out.buf);
}

static void use(struct profile *profile, size_t choice)
{
    profile_choose_frames(profile, (enum frame_choice)(choice / 10 % 4));
    write_somehow(profile, choice);
    AUTO_PROFILE struct profile merged;
    profile_init(&merged, profile->timed);
    const struct selection selection = {
        .grouping = (enum grouping)(GROUP_BY_PROCESS + choice / 7 % GROUP_BY_CPU),
        .no_inline = true,
        .to = 1 << 28};
    if (choice % 7 == 0)
        error_destroy(profile_merge(&merged, profile, &selection));
    else if (choice % 7 < 3)
        error_destroy(profile_merge(
            &merged, profile,
            &(struct selection){.blames = choice % 7 == 1, .keeps_critical_path = choice % 3 > 0}));
    CLEANUP(answer_lines_deinit) struct answer_lines waits;
    answer_lines_init(&waits, profile, profile->default_value, &(struct selection){0});
}

void fuzz_file(struct cursor input)
{
    AUTO_CLOSE int fd = memfd_create("input", 0);
    if (fd_write_all(fd, input.at, input.left))
        abort();
    AUTO_FREE char *path = xasprintf("/proc/self/fd/%d", fd);
    AUTO_VEC text_vec paths = {0};
    VEC_PUSH(&paths, path);
    AUTO_PROFILE struct profile profile;
    profile_init(&profile, true);
    struct error *error =
        profile_load(&profile, &paths,
                     &(struct load_options){.resolver.with_lines = true,
                                            .progress = &(struct load_progress){0}});
    if (!error)
        use(&profile, input.left);
    error_destroy(error);
}

/* The input is a chunk's contents, and gets sound checksums, so that the decoders are reached. */
static void fuzz_contents(struct cursor input, enum container_content content)
{
    AUTO_BUF struct buf file = {0};
    struct chunk chunk = {0};
    buf_add(&chunk.records, input.at, input.left);
    container_add_header(&file, content, arch_native()->elf_machine, 0);
    container_add_chunk(&file, &chunk, 0);
    buf_deinit(&chunk.records);
    fuzz_file(cursor_over(file.bytes, file.size));
}

void fuzz_recording(struct cursor input)
{
    fuzz_contents(input, CONTENT_RECORDING);
}

void fuzz_packed(struct cursor input)
{
    fuzz_contents(input, CONTENT_PACKED);
}
