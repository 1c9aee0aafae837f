#include "cli/options/table_options.h"

#include "cli/options/values.h"
#include "format/base/text.h"
#include "format/event/wait_keys.h"

/* With the header, that fills a screen of 24 lines. */
#define DEFAULT_ROWS 15

#define ROW_CHOICES "function|line|file|module|package|" OWNER_CHOICES

enum {
    OPTION_TEXT,
    OPTION_JSON,
    OPTION_TOP,
    OPTION_SORT,
    OPTION_BY,
};

#define TABLE_SPECS(letter_of_top)                                                                 \
    (const struct option_spec[])                                                                   \
    {                                                                                              \
        {OPTION_TEXT, 0, "text", NULL, "write text, even on a terminal"},                          \
            {OPTION_TEXT, 0, "stdio", NULL, NULL}, {OPTION_JSON, 0, "json", NULL, "write JSON"},   \
            {OPTION_TOP, letter_of_top, "top", "N",                                                \
             "show N rows; 0 is all (default: 15, or all in JSON)"},                               \
            {OPTION_SORT, 0, "sort", "self|total", "order the rows by this time (default: self)"}, \
            {OPTION_BY, 0, "by", ROW_CHOICES "|" WAIT_KEY "|" LABEL_CHOICE,                        \
             "what each row is (default: function)"},                                              \
            {0},                                                                                   \
    }

const struct option_group table_options = {"Text", TABLE_SPECS('n')};
const struct option_group table_options_by_name = {"Text", TABLE_SPECS(0)};

struct error *table_take(struct table_settings *table, const struct option *option)
{
    uint64_t count;
    unsigned choice;
    table->wants_text = true;
    switch (option->id) {
    case OPTION_TEXT:
    case OPTION_JSON:
        table->json |= option->id == OPTION_JSON;
        table->has_format = true;
        break;
    case OPTION_TOP:
        TRY(parse_count(option->value, 0, UINT32_MAX, &count));
        table->text.rows = count;
        table->has_rows = true;
        break;
    case OPTION_SORT:
        TRY(parse_choice(option->value, "self|total", &choice));
        table->text.order = choice ? ORDER_TOTAL : ORDER_SELF;
        break;
    case OPTION_BY:
        TRY(parse_choice_or_label(strcmp(option->value, WAIT_KEY) == 0 ? "label:" WAIT_KEY
                                                                       : option->value,
                                  ROW_CHOICES "|" WAIT_KEY, &choice, &table->text.label));
        table->text.key = choice <= KEY_PACKAGE ? choice : KEY_FUNCTION;
        table->text.owner = table->text.label       ? GROUP_BY_LABEL
                            : choice <= KEY_PACKAGE ? GROUP_NONE
                                                    : choice - KEY_PACKAGE;
        table->has_key = true;
        break;
    }
    return NULL;
}

unsigned table_shows(const struct table_settings *table)
{
    const enum frame_key key = table->text.key;
    return SHOWS_GROUPS | (key == KEY_LINE ? SHOWS_BY_LINE : 0) |
           (key == KEY_PACKAGE ? SHOWS_OWN_CODE : 0);
}

struct error *table_finish(struct table_settings *table, const struct reading *reading)
{
    if (!table->has_format && reading->output)
        table->json = text_ends_with(reading->output, ".json");
    if (!table->has_rows && !table->json)
        table->text.rows = DEFAULT_ROWS;
    if (!table->has_key && reading->lines)
        table->text.key = KEY_LINE;
    return table->text.owner && reading->selection.grouping
               ? error_new("--by " OWNER_CHOICES "|" LABEL_CHOICE
                           " does not go with --group-by; give one of them")
               : NULL;
}
