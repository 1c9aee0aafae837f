#include "cli/output/destination.h"

#include <errno.h>
#include <signal.h>
#include <sys/stat.h>
#include <unistd.h>

#include "format/base/path.h"

bool is_standard_output(const char *path)
{
    return !path || strcmp(path, "-") == 0;
}

static bool is_same_file(const char *output, const char *input)
{
    struct stat first, second;
    return stat(output, &first) == 0 &&
           (strcmp(input, "-") == 0 ? fstat(STDIN_FILENO, &second) : stat(input, &second)) == 0 &&
           S_ISREG(first.st_mode) && first.st_dev == second.st_dev && first.st_ino == second.st_ino;
}

static struct error *refusal(const char *path)
{
    return error_new("%s is an input, and will not be replaced: choose another name with -o", path);
}

struct error *destination_check(const char *path, const struct profile *profile,
                                const struct listing_options *listing)
{
    if (is_standard_output(path) || access(path, F_OK))
        return NULL;
    VEC_FOR (module, &profile->modules)
        if (is_same_file(path, profile_text(profile, module->path)))
            return refusal(path);
    VEC_FOR (function, &profile->functions) {
        const char *source = profile_text(profile, function->file);
        if (strcmp(path_base(source), path_base(path)) == 0 &&
            (listing->source_dirs.count || is_same_file(path, source)))
            return refusal(path);
    }
    return NULL;
}

struct error *destination_open(struct destination *destination, const char *path,
                               const text_vec *inputs)
{
    VEC_FOR (input, inputs)
        if (!is_standard_output(path) && is_same_file(path, *input))
            return refusal(path);
    signal(SIGPIPE, SIG_IGN);
    signal(SIGXFSZ, SIG_IGN);
    TRY(outfile_open(&destination->file, path ? path : "-", 0666));
    destination->out = (struct output){.fd = destination->file.fd};
    return NULL;
}

struct error *destination_finish(struct destination *destination, struct error *failure)
{
    if (failure)
        destination->out.buf.size = 0;
    const int code = output_finish(&destination->out);
    const char *path = destination->file.path;
    struct error *error = failure;
    if (!failure && !code)
        error = outfile_commit(&destination->file, false);
    else if (!failure && code != EPIPE)
        error = error_os(code, "cannot write %s",
                         is_standard_output(path) ? "to standard output" : path);
    outfile_close(&destination->file);
    return error;
}
