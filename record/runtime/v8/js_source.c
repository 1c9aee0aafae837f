/*
 * V8 names a method without its class. Finding that takes no parser: comments, strings, templates
 * and regular expressions are skipped, brackets are matched, and a parenthesis right inside a
 * class's braces opens the parameters of one of its methods.
 */
#include "record/runtime/v8/js_source.h"

#define MAX_NAME_LENGTH 256

struct word {
    uint32_t start, length;
};

struct bracket {
    char closer; /* '`' for the braces in a template */
    bool is_condition;
    struct word class_name; /* if it is a class's body */
};

struct lexer {
    struct js_text text;
    size_t at;
    VEC(struct bracket) open;
    unsigned last;          /* the last character that was no space or comment */
    bool follows_value;     /* so a slash divides */
    struct word last_word;  /* if that was the last token */
    struct word assigned;   /* the name before the '=' that was the last token */
    struct word class_name; /* whose body is to come, at that depth */
    size_t class_depth;
    bool follows_class;
};

static inline unsigned character_at(const struct js_text *text, size_t at)
{
    if (at >= text->length)
        return 0;
    return text->width == 1 ? text->bytes[at] : text->bytes[2 * at] | text->bytes[2 * at + 1] << 8U;
}

static inline bool ends_line(unsigned character)
{
    return character == '\n' || character == '\r' || (character | 1) == 0x2029;
}

void js_find_lines(struct js_text text, u32_vec *starts)
{
    /* Nearly every script is narrow and has no carriage returns. */
    if (text.width == 1 && text.length && !memchr(text.bytes, '\r', text.length)) {
        for (const uint8_t *at = text.bytes, *end = at + text.length;
             (at = memchr(at, '\n', (size_t)(end - at)));)
            VEC_PUSH(starts, (uint32_t)(++at - text.bytes));
        return;
    }
    for (size_t at = 0; at < text.length; at++) {
        const unsigned character = character_at(&text, at);
        if (ends_line(character) && !(character == '\r' && character_at(&text, at + 1) == '\n'))
            VEC_PUSH(starts, (uint32_t)at + 1);
    }
}

static inline unsigned peek(const struct lexer *lexer, size_t ahead)
{
    return character_at(&lexer->text, lexer->at + ahead);
}

static inline bool is_in_word(unsigned character)
{
    return (character | 0x20) - 'a' < 26 || character - '0' < 10 || character == '_' ||
           character == '$' || (character > 0xa0 && character != 0xfeff && !ends_line(character));
}

static bool word_is(const struct lexer *lexer, struct word word, const char *text)
{
    size_t i = 0;
    while (i < word.length && text[i] &&
           character_at(&lexer->text, word.start + i) == (uint8_t)text[i])
        i++;
    return i == word.length && !text[i];
}

static bool word_is_any(const struct lexer *lexer, struct word word, const char *const *texts)
{
    while (*texts && !word_is(lexer, word, *texts))
        texts++;
    return *texts;
}

static void skip_line(struct lexer *lexer)
{
    while (lexer->at < lexer->text.length && !ends_line(peek(lexer, 0)))
        lexer->at++;
}

static void skip_comment(struct lexer *lexer)
{
    for (lexer->at++; lexer->at < lexer->text.length; lexer->at++)
        if (peek(lexer, 0) == '*' && peek(lexer, 1) == '/')
            break;
    lexer->at += 2;
}

/* A string, a regular expression, or a template as far as its next braces. */
static void skip_literal(struct lexer *lexer, unsigned closer)
{
    lexer->follows_value = true;
    for (bool in_set = false; lexer->at < lexer->text.length;) {
        const unsigned character = peek(lexer, 0);
        lexer->at += character == '\\' ? 2 : 1;
        if (closer == '/' && (character == '[' || character == ']'))
            in_set = character == '[';
        if ((character == closer && !in_set) || (closer == '/' && ends_line(character)))
            return;
        if (closer == '`' && character == '$' && peek(lexer, 0) == '{') {
            lexer->at++;
            lexer->follows_value = false;
            VEC_PUSH(&lexer->open, {.closer = '`'});
            return;
        }
    }
}

static void take_word(struct lexer *lexer)
{
    struct word word = {.start = (uint32_t)lexer->at};
    while (is_in_word(peek(lexer, 0)))
        lexer->at++;
    word.length = (uint32_t)lexer->at - word.start;
    const bool is_property = lexer->last == '.';
    if (lexer->follows_class && !word_is(lexer, word, "extends"))
        lexer->class_name = word;
    lexer->follows_class = word.length == 5 && !is_property && word_is(lexer, word, "class");
    if (lexer->follows_class) {
        lexer->class_name = lexer->assigned;
        lexer->class_depth = lexer->open.count;
    }
    lexer->last = 'a';
    lexer->follows_value = true;
    lexer->last_word = is_property ? (struct word){0} : word;
    lexer->assigned = (struct word){0};
}

static bool begins_expression(const struct lexer *lexer)
{
    static const char *const keywords[] = {"return", "typeof", "case",       "in",    "of",
                                           "void",   "throw",  "else",       "yield", "await",
                                           "do",     "delete", "instanceof", NULL};
    return !lexer->follows_value || word_is_any(lexer, lexer->last_word, keywords);
}

static void open_bracket(struct lexer *lexer, unsigned opener, js_method_vec *methods)
{
    static const char *const conditions[] = {"if", "while", "for", NULL};
    const struct word owner =
        lexer->open.count ? VEC_LAST(&lexer->open).class_name : (struct word){0};
    if (opener == '(' && owner.length && owner.length <= MAX_NAME_LENGTH)
        VEC_PUSH(methods, {lexer->at - 1, owner.start, owner.length});
    struct bracket bracket = {.closer = (char)(opener == '(' ? ')' : opener + 2),
                              .is_condition = opener == '(' && lexer->last_word.length <= 5 &&
                                              word_is_any(lexer, lexer->last_word, conditions)};
    if (opener == '{' && lexer->open.count == lexer->class_depth) {
        bracket.class_name = lexer->class_name;
        lexer->class_name = (struct word){0};
    }
    VEC_PUSH(&lexer->open, bracket);
    lexer->follows_value = false;
}

static bool close_bracket(struct lexer *lexer, unsigned closer)
{
    if (!lexer->open.count)
        return false;
    const struct bracket bracket = lexer->open.items[--lexer->open.count];
    lexer->follows_value = closer != '}' && !bracket.is_condition;
    if (bracket.closer != '`')
        return (unsigned)bracket.closer == closer;
    skip_literal(lexer, '`');
    return closer == '}';
}

static bool take_punctuation(struct lexer *lexer, unsigned character, js_method_vec *methods)
{
    bool matches = true;
    if (character == '"' || character == '\'' || character == '`' ||
        (character == '/' && begins_expression(lexer)))
        skip_literal(lexer, character);
    else if (character == '(' || character == '[' || character == '{')
        open_bracket(lexer, character, methods);
    else if (character == ')' || character == ']' || character == '}')
        matches = close_bracket(lexer, character);
    else
        lexer->follows_value = (character == '+' || character == '-') && lexer->last == character;
    /* It was only a property's name. */
    if (lexer->follows_class && character != '{')
        lexer->class_name = (struct word){0};
    lexer->assigned = character == '=' ? lexer->last_word : (struct word){0};
    lexer->last_word = (struct word){0};
    lexer->last = character;
    lexer->follows_class = false;
    return matches;
}

void js_find_methods(struct js_text text, js_method_vec *methods)
{
    struct lexer lexer = {.text = text};
    const size_t known = methods->count;
    if (peek(&lexer, 0) == '#' && peek(&lexer, 1) == '!')
        skip_line(&lexer);
    bool matches = true;
    while (lexer.at < text.length && matches) {
        const unsigned character = peek(&lexer, 0);
        if (is_in_word(character)) {
            take_word(&lexer);
            continue;
        }
        lexer.at++;
        if (character <= ' ' || character >= 0xa0)
            continue;
        if (character == '/' && peek(&lexer, 0) == '/')
            skip_line(&lexer);
        else if (character == '/' && peek(&lexer, 0) == '*')
            skip_comment(&lexer);
        else
            matches = take_punctuation(&lexer, character, methods);
    }
    methods->count = matches && !lexer.open.count ? methods->count : known;
    VEC_FREE(&lexer.open);
}
