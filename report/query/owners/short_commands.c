/*
 * Lines that read alike so far form a class, which at first is all those of one program. In the
 * first round each line takes its most telling word. In the others, a line that still has company
 * takes the most telling word that some of its class lack.
 */
#include "report/query/owners/short_commands.h"

#include "format/base/path.h"
#include "format/base/text.h"
#include "report/query/tally.h"

#define ROUNDS 3
#define MAX_WORD_WIDTH 60
#define MAX_FOLDERS 3

/* The most telling first. */
enum word_kind {
    WORD_SOURCE_FILE,
    WORD_OUTPUT,
    WORD_OPERAND,
    WORD_OPTION_VALUE,
    WORD_OPTION,
    WORD_TEMPORARY, /* it differs from run to run, so it tells nothing */
};

struct word {
    uint32_t text; /* among the shortener's words */
    enum word_kind kind;
    bool is_taken;
};

struct line {
    size_t first_word, word_count; /* after the program's */
    uint32_t program;
    uint64_t class;
    bool is_whole;
};

struct shortener {
    struct strtab texts;
    VEC(struct word) words;
    VEC(struct line) lines;
    struct tally path_ends; /* by program and the end of a path: the word that has it */
};

static bool is_source_file(const char *word)
{
    static const char *const suffixes[] = {
        ".c",   ".cc",  ".cpp", ".cxx", ".C",   ".m",    ".mm",  ".cu", ".s",  ".S",   ".asm",
        ".f90", ".f",   ".d",   ".rs",  ".go",  ".java", ".kt",  ".hs", ".ml", ".py",  ".rb",
        ".pl",  ".php", ".sh",  ".js",  ".mjs", ".ts",   ".jar", ".R",  ".jl", ".lua", ".zig"};
    const char *suffix = strrchr(word, '.');
    return suffix && text_is_among(suffix, suffixes, ARRAY_SIZE(suffixes));
}

/* As gcc names them, "ccA1b2C3.s"; and as others do, "/tmp/main-4f2a1c.o" or "/tmp/tmpx81k". */
static bool is_temporary(const char *word)
{
    const char *base = path_base(word), *suffix = strchrnul(base, '.');
    if (base == word || (is_source_file(base) && strcmp(suffix, ".s") != 0))
        return false;
    if (text_starts_with(base, "cc") && suffix - base == 8 && !memchr(base, '_', 8))
        return true;
    const bool is_in_tmp = base - word >= 5 && text_starts_with(base - 5, "/tmp/");
    return is_in_tmp && (text_starts_with(base, "tmp") || (suffix - base > 7 && suffix[-7] == '-'));
}

static enum word_kind kind_of(const char *word, const char *before)
{
    if (is_temporary(word))
        return WORD_TEMPORARY;
    if (word[0] == '-')
        return WORD_OPTION;
    if (strcmp(before, "-o") == 0)
        return WORD_OUTPUT;
    /* These name a list of dependencies, and a suffix. */
    const bool names_no_input = text_starts_with(before, "-M") && text_ends_with(word, ".d");
    if (is_source_file(word) && !names_no_input && strrchr(word, '.') != word)
        return WORD_SOURCE_FILE;
    return before[0] == '-' ? WORD_OPTION_VALUE : WORD_OPERAND;
}

/* The last part of a path, with so many of its folders. */
static const char *path_end(const char *path, int folders)
{
    const char *start = path + strlen(path);
    for (start -= start > path; start > path && (start[-1] != '/' || folders-- > 0);)
        start--;
    return start;
}

static uint64_t path_end_key(const struct line *line, const char *end)
{
    return TALLY_KEY(line->program, hash_text(end));
}

static void add_line(struct shortener *shortener, const char *text, size_t width)
{
    AUTO_FREE char *copy = xstrdup(text);
    char *rest = copy;
    const char *path = strsep(&rest, " "), *program = path_end(path, 0), *before = "";
    struct line line = {.first_word = shortener->words.count,
                        .program = strtab_intern(&shortener->texts, program),
                        .is_whole = strlen(text) - (size_t)(program - path) <= width};
    line.class = line.program;
    for (const char *word; (word = strsep(&rest, " "));) {
        if (!word[0])
            continue;
        const struct word added = {strtab_intern(&shortener->texts, word), kind_of(word, before),
                                   false};
        VEC_PUSH(&shortener->words, added);
        line.is_whole &= added.kind != WORD_TEMPORARY;
        line.word_count++;
        before = word;
    }
    VEC_PUSH(&shortener->lines, line);
}

static void add_one(struct idmap *counts, uint64_t key)
{
    idmap_put(counts, key, idmap_get(counts, key) + 1);
}

/* By class and word, how many lines have it; word 0 stands for all lines. */
static void count_words(const struct shortener *shortener, struct idmap *counts)
{
    AUTO_FREE const struct line **last_line =
        NEW_ARRAY(const struct line *, strtab_count(&shortener->texts));
    VEC_FOR (line, &shortener->lines) {
        add_one(counts, TALLY_KEY(line->class, 0));
        for (size_t i = line->first_word; i < line->first_word + line->word_count; i++) {
            const uint32_t text = shortener->words.items[i].text;
            if (last_line[text] != line)
                add_one(counts, TALLY_KEY(line->class, text));
            last_line[text] = line;
        }
    }
}

static void take_word(struct shortener *shortener, struct line *line, const struct idmap *counts,
                      bool must_differ)
{
    const uintptr_t company = idmap_get(counts, TALLY_KEY(line->class, 0));
    struct word *best = NULL;
    uintptr_t best_count = 0;
    for (size_t i = 0; i < line->word_count && (company > 1 || !must_differ); i++) {
        struct word *word = &shortener->words.items[line->first_word + i];
        if (word->kind == WORD_TEMPORARY || (best && word->kind > best->kind))
            continue;
        const uintptr_t count = idmap_get(counts, TALLY_KEY(line->class, word->text));
        if ((must_differ && count == company) ||
            (best && word->kind == best->kind && count >= best_count))
            continue;
        best = word;
        best_count = count;
    }
    line->class = TALLY_KEY(line->class, best ? best->text : 0);
    if (!best)
        return;
    best->is_taken = true;
    if (best->kind == WORD_OUTPUT || best->kind == WORD_OPTION_VALUE)
        best[-1].is_taken = best[-1].kind != WORD_TEMPORARY;
    const char *text = strtab_text(&shortener->texts, best->text);
    for (int folders = 0; folders < MAX_FOLDERS; folders++)
        tally_add(&shortener->path_ends, path_end_key(line, path_end(text, folders)), best->text);
}

static void add_cut(struct buf *out, const char *word)
{
    const char *end = word;
    for (int i = 0; *end && i < MAX_WORD_WIDTH; i++)
        utf8_next(&end);
    buf_printf(out, "%.*s%s", (int)(end - word), word, *end ? "..." : "");
}

/* A path gets only as many folders as tell it from the others that are shown. */
static void add_taken(const struct shortener *shortener, const struct line *line,
                      const struct word *word, struct buf *out)
{
    const char *text = strtab_text(&shortener->texts, word->text);
    for (int folders = 0; folders < MAX_FOLDERS && word->kind != WORD_OPTION; folders++) {
        const char *end = path_end(text, folders);
        if (!tally_is_mixed(&shortener->path_ends, path_end_key(line, end))) {
            text = end;
            break;
        }
    }
    add_cut(out, text);
}

static void write_line(const struct shortener *shortener, const struct line *line, struct buf *out)
{
    add_cut(out, strtab_text(&shortener->texts, line->program));
    bool skips = false, has_gap = false;
    for (size_t i = line->first_word; i < line->first_word + line->word_count; i++) {
        const struct word *word = &shortener->words.items[i];
        if (line->is_whole) {
            buf_printf(out, " %s", strtab_text(&shortener->texts, word->text));
        } else if (word->is_taken) {
            buf_add_text(out, skips ? " ... " : " ");
            add_taken(shortener, line, word, out);
            has_gap |= skips;
        }
        skips = !line->is_whole && !word->is_taken;
    }
    buf_add_text(out, skips && !has_gap ? " ..." : "");
}

static void shortener_deinit(struct shortener *shortener)
{
    strtab_deinit(&shortener->texts);
    VEC_FREE(&shortener->words);
    VEC_FREE(&shortener->lines);
    tally_deinit(&shortener->path_ends);
}

void short_commands_init(struct short_commands *commands, const struct profile *profile,
                         size_t width)
{
    CLEANUP(shortener_deinit) struct shortener shortener = {0};
    CLEANUP(idmap_deinit) struct idmap numbers = {0}; /* of the lines, from 1, by their strings */
    VEC_FOR (process, &profile->processes) {
        if (!process->command_line || idmap_get(&numbers, process->command_line))
            continue;
        add_line(&shortener, profile_text(profile, process->command_line), width);
        idmap_put(&numbers, process->command_line, shortener.lines.count);
    }
    for (int round = 0; round < ROUNDS; round++) {
        CLEANUP(idmap_deinit) struct idmap counts = {0};
        count_words(&shortener, &counts);
        VEC_FOR (line, &shortener.lines)
            take_word(&shortener, line, &counts, round > 0);
    }
    *commands = (struct short_commands){0};
    AUTO_VEC u32_vec shortened = {0};
    AUTO_BUF struct buf text = {0};
    VEC_PUSH(&shortened, 0);
    VEC_FOR (line, &shortener.lines) {
        text.size = 0;
        write_line(&shortener, line, &text);
        VEC_PUSH(&shortened, strtab_intern(&commands->texts, buf_text(&text)));
    }
    VEC_FOR (process, &profile->processes) {
        const uint32_t line = shortened.items[idmap_get(&numbers, process->command_line)];
        const char *name = process->name ? profile_text(profile, process->name) : UNKNOWN_FRAME;
        VEC_PUSH(&commands->by_process, line ? line : strtab_intern(&commands->texts, name));
    }
}

void short_commands_deinit(struct short_commands *commands)
{
    strtab_deinit(&commands->texts);
    VEC_FREE(&commands->by_process);
}
