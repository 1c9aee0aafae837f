#include "report/resolve/script/python_scopes.h"

#include "format/base/file.h"
#include "format/base/text.h"

#define MAX_SOURCE_SIZE (16 * MIB)
#define MAX_NESTING 100

struct scope {
    uint64_t first_line; /* that of its first decorator, if it has any */
    uint32_t body_line, last_line;
    size_t indent;
    size_t parent; /* one more than its index */
    bool is_class;
    char *name;
};

struct python_scopes {
    VEC(struct scope) in_order;
};

struct scanner {
    const char *at;
    uint32_t line;
};

static char take(struct scanner *scanner)
{
    const char character = *scanner->at;
    scanner->at += character != '\0';
    scanner->line += character == '\n';
    return character;
}

/* The opening quote has been taken. */
static void skip_string(struct scanner *scanner, char quote)
{
    const char pair[] = {quote, quote, '\0'};
    const bool is_long = text_starts_with(scanner->at, pair);
    scanner->at += is_long ? 2 : 0;
    while (*scanner->at && (is_long || *scanner->at != '\n')) {
        const char character = take(scanner);
        if (character == '\\') {
            take(scanner);
        } else if (character == quote && (!is_long || text_starts_with(scanner->at, pair))) {
            scanner->at += is_long ? 2 : 0;
            return;
        }
    }
}

/* Brackets, strings and backslashes carry a statement over line ends. */
static void skip_statement(struct scanner *scanner)
{
    size_t brackets = 0;
    for (char character; (character = take(scanner)) && (character != '\n' || brackets);) {
        if (character == '"' || character == '\'')
            skip_string(scanner, character);
        else if (character == '#')
            scanner->at += strcspn(scanner->at, "\n");
        else if (character == '\\' && take(scanner) == '\r')
            take(scanner);
        else if (strchr("([{", character))
            brackets++;
        else if (strchr(")]}", character) && brackets)
            brackets--;
    }
}

static bool take_keyword(struct scanner *scanner, const char *keyword)
{
    const size_t length = strlen(keyword);
    if (!text_starts_with(scanner->at, keyword) || !strspn(scanner->at + length, " \t"))
        return false;
    scanner->at += length + strspn(scanner->at + length, " \t");
    return true;
}

struct python_scopes *python_scopes_parse(const char *text)
{
    struct python_scopes *scopes = NEW(struct python_scopes);
    struct scanner scanner = {text + (text_starts_with(text, "\xef\xbb\xbf") ? 3 : 0), 1};
    size_t open = 0;
    for (uint32_t decorated_at = 0; *scanner.at; skip_statement(&scanner)) {
        const size_t indent = strspn(scanner.at, " \t\f");
        scanner.at += indent;
        if (!*scanner.at || strchr("#\r\n", *scanner.at))
            continue;
        for (struct scope *all = scopes->in_order.items; open && all[open - 1].indent >= indent;
             open = all[open - 1].parent)
            all[open - 1].last_line = scanner.line - 1;
        const uint32_t first_line = decorated_at ? decorated_at : scanner.line;
        decorated_at = *scanner.at == '@' ? first_line : 0;
        take_keyword(&scanner, "async");
        const bool is_class = take_keyword(&scanner, "class");
        if (!is_class && !take_keyword(&scanner, "def"))
            continue;
        VEC_PUSH(&scopes->in_order,
                 {first_line, scanner.line + 1, UINT32_MAX, indent, open, is_class,
                  xstrndup(scanner.at, strcspn(scanner.at, " \t(:\\\r\n"))});
        open = scopes->in_order.count;
    }
    return scopes;
}

struct python_scopes *python_scopes_read(const char *path, uint64_t recorded)
{
    struct stat status;
    AUTO_BUF struct buf text = {0};
    if (!file_read_regular(path, MAX_SOURCE_SIZE, &status, &text) || file_mtime(&status) > recorded)
        text.size = 0;
    return python_scopes_parse(buf_text(&text));
}

void python_scopes_destroy(struct python_scopes *scopes)
{
    VEC_FOR (scope, &scopes->in_order)
        free(scope->name);
    VEC_FREE(&scopes->in_order);
    free(scopes);
}

char *python_scopes_qualify(const struct python_scopes *scopes, const char *name,
                            uint32_t first_line)
{
    const struct scope *all = scopes->in_order.items;
    size_t number = VEC_COUNT_UP_TO(&scopes->in_order, first_line, first_line);
    if (name[0] == '<' && strcmp(name, "<module>") != 0) { /* a lambda or a comprehension */
        while (number &&
               (first_line < all[number - 1].body_line || first_line > all[number - 1].last_line))
            number = all[number - 1].parent;
    } else {
        const bool is_defined_there = number && all[number - 1].first_line == first_line &&
                                      strcmp(all[number - 1].name, name) == 0;
        number = is_defined_there ? all[number - 1].parent : 0;
    }
    char *qualified = xstrdup(name);
    for (int depth = 0; number && depth < MAX_NESTING; number = all[number - 1].parent, depth++) {
        AUTO_FREE char *inner = qualified;
        qualified = xasprintf("%s%s.%s", all[number - 1].name,
                              all[number - 1].is_class ? "" : ".<locals>", inner);
    }
    return qualified;
}
