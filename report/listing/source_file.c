#include "report/listing/source_file.h"

#include "format/base/file.h"
#include "format/base/text.h"

#define MAX_SOURCE_SIZE (64 * MIB)
#define MAX_LINE_LENGTH 1000
#define TAB_WIDTH 8

static bool try_path(struct source_file *file, const char *path)
{
    struct stat status;
    file->text.size = 0;
    if (!file_read_regular(path, MAX_SOURCE_SIZE, &status, &file->text))
        return false;
    file->path = xstrdup(path);
    file->mtime = file_mtime(&status);
    return true;
}

static bool try_directory(struct source_file *file, const char *directory, const char *path)
{
    for (const char *end = path; end; end = strchr(end + 1, '/')) {
        AUTO_FREE char *candidate = xasprintf("%s/%s", directory, end + (*end == '/'));
        if (try_path(file, candidate))
            return true;
    }
    return false;
}

void source_file_open(struct source_file *file, const char *path, const text_vec *directories)
{
    *file = (struct source_file){0};
    bool found = false;
    VEC_FOR (directory, directories)
        found = found || (*path && try_directory(file, *directory, path));
    if (!found && !try_path(file, path))
        return;
    char *text = buf_text(&file->text);
    for (size_t at = text_starts_with(text, "\xef\xbb\xbf") ? 3 : 0; at < file->text.size; at++) {
        VEC_PUSH(&file->line_starts, (uint32_t)at);
        const char *end = memchr(text + at, '\n', file->text.size - at);
        at = end ? (size_t)(end - text) : file->text.size;
        text[at] = '\0';
        if (at > 0 && text[at - 1] == '\r')
            text[at - 1] = '\0';
    }
}

void source_file_close(struct source_file *file)
{
    free(TAKE(file->path));
    buf_deinit(&file->text);
    VEC_FREE(&file->line_starts);
}

void source_file_add_line(const struct source_file *file, uint32_t line, struct buf *out)
{
    if (line == 0 || line > file->line_starts.count)
        return;
    AUTO_FREE char *text = xstrndup(
        (const char *)file->text.bytes + file->line_starts.items[line - 1], MAX_LINE_LENGTH);
    const size_t start = out->size;
    for (char *rest = text, *piece; (piece = strsep(&rest, "\t"));) {
        text_add_printable(out, piece);
        if (rest)
            buf_printf(out, "%*s", (int)(TAB_WIDTH - (out->size - start) % TAB_WIDTH), "");
    }
}
