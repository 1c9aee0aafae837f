#include "format/event/language.h"

#include <string.h>

#include "format/base/macros.h"

const struct language language_python = {
    .name = "python", .number = 0, .module = "[python]", .source_suffix = ".py"};

/* Before 3.11. */
const struct language language_old_python = {.name = "old-python",
                                             .number = 1,
                                             .module = "[python]",
                                             .source_suffix = ".py",
                                             .lacks_scopes = true};

const struct language language_ruby = {.name = "ruby",
                                       .number = 2,
                                       .module = "[ruby]",
                                       .source_suffix = ".rb",
                                       .has_rootless_fibers = true};

const struct language language_java = {.name = "java",
                                       .number = LANGUAGE_BY_NAME,
                                       .module = "[java]",
                                       .names_tell_file = true,
                                       .has_overloads = true};

const struct language language_javascript = {.name = "javascript",
                                             .number = LANGUAGE_BY_NAME,
                                             .module = "[javascript]",
                                             .source_suffix = ".js"};

const struct language language_php = {
    .name = "php", .number = LANGUAGE_BY_NAME, .module = "[php]", .source_suffix = ".php"};

const struct language language_of_variables = {
    .name = "variables", .number = LANGUAGE_BY_NAME, .module = "[variables]"};

static const struct language *const all[] = {
    &language_python,     &language_old_python, &language_ruby,        &language_java,
    &language_javascript, &language_php,        &language_of_variables};

const struct language *language_by_number(uint64_t number)
{
    for (size_t i = 0; i < ARRAY_SIZE(all); i++)
        if (all[i]->number == number && number != LANGUAGE_BY_NAME)
            return all[i];
    return NULL;
}

const struct language *language_by_name(const char *name)
{
    for (size_t i = 0; i < ARRAY_SIZE(all); i++)
        if (strcmp(all[i]->name, name) == 0)
            return all[i];
    return NULL;
}

const struct language *language_by_module(const char *module)
{
    for (size_t i = 0; i < ARRAY_SIZE(all); i++)
        if (strcmp(all[i]->module, module) == 0)
            return all[i];
    return NULL;
}

bool mentions_script_file(const char *text)
{
    for (size_t i = 0; i < ARRAY_SIZE(all); i++)
        if (all[i]->source_suffix && strstr(text, all[i]->source_suffix))
            return true;
    return false;
}
