#include "symbol/runtime/runtime.h"

#include <ctype.h>

#include "format/base/text.h"

static const struct runtime *const all_runtimes[RUNTIME_COUNT] = {
    [RUNTIME_PYTHON] = &python_runtime,   [RUNTIME_RUBY] = &ruby_runtime,
    [RUNTIME_GO] = &go_runtime,           [RUNTIME_PHP] = &php_runtime,
    [RUNTIME_HOTSPOT] = &hotspot_runtime, [RUNTIME_V8] = &v8_runtime,
    [RUNTIME_PERL] = &perl_runtime,       [RUNTIME_LUA] = &lua_runtime,
    [RUNTIME_DOTNET] = &dotnet_runtime,   [RUNTIME_BEAM] = &beam_runtime,
    [RUNTIME_OTEL] = &otel_runtime,
};

struct cursor runtime_text_after(const struct elf_file *file, const char *text)
{
    const struct elf_section *constants = elf_file_section(file, ".rodata");
    const uint8_t *found =
        constants ? memmem(constants->data.at, constants->data.left, text, strlen(text)) : NULL;
    return found ? cursor_at(constants->data, (size_t)(found - constants->data.at) + strlen(text))
                 : (struct cursor){0};
}

static unsigned take_number(struct cursor *text)
{
    unsigned number = 0;
    for (int digits = 0; digits < 4 && text->left && isdigit(*text->at); digits++)
        number = 10 * number + (cursor_u8(text) - '0');
    return number;
}

void runtime_take_version(struct cursor *text, struct runtime_image *image)
{
    image->major = take_number(text);
    image->minor = text->left && *text->at == '.' && cursor_u8(text) ? take_number(text) : 0;
}

size_t runtimes_in(const struct elf_file *file, struct runtime_image images[RUNTIME_COUNT])
{
    size_t count = 0;
    for (size_t i = 0; i < RUNTIME_COUNT; i++) {
        images[count] = (struct runtime_image){.runtime = all_runtimes[i]};
        if (all_runtimes[i]->detect(file, &images[count]))
            count++;
    }
    return count;
}

const struct runtime *runtime_owning_frames(struct module *module)
{
    for (size_t i = 0; i < RUNTIME_COUNT; i++)
        if (all_runtimes[i]->owns_frames && all_runtimes[i]->owns_frames(module))
            return all_runtimes[i];
    return NULL;
}

const struct runtime *runtime_starting_tasks(const struct elf_file *file)
{
    for (size_t i = 0; i < RUNTIME_COUNT; i++)
        if (all_runtimes[i]->starts_tasks && all_runtimes[i]->starts_tasks(file))
            return all_runtimes[i];
    return NULL;
}

bool is_runtime_entry_function(const char *name)
{
    for (size_t i = 0; i < RUNTIME_COUNT; i++)
        for (const char *const *entry = all_runtimes[i]->entry_functions; entry && *entry; entry++)
            if (strcmp(name, *entry) == 0)
                return true;
    return false;
}

bool is_runtime_trampoline(const char *name)
{
    for (size_t i = 0; i < RUNTIME_COUNT; i++)
        if (all_runtimes[i]->is_trampoline && all_runtimes[i]->is_trampoline(name))
            return true;
    return false;
}

bool is_runtime_wait_function(const char *name)
{
    for (size_t i = 0; i < RUNTIME_COUNT; i++)
        if (text_starts_with_any(name, all_runtimes[i]->waits_in))
            return true;
    return false;
}

bool is_runtime_idle_function(const char *name)
{
    for (size_t i = 0; i < RUNTIME_COUNT; i++)
        if (text_starts_with_any(name, all_runtimes[i]->idles_in))
            return true;
    return false;
}

bool is_scheduler_file(const char *path)
{
    for (size_t i = 0; i < RUNTIME_COUNT; i++)
        for (const char *const *part = all_runtimes[i]->scheduler_files; part && *part; part++)
            if (strstr(path, *part))
                return true;
    return false;
}
