/* Runtimes whose frames sprof cannot read. Knowing them lets it say so, and what helps. */
#include "symbol/elf/elf_lookup.h"
#include "symbol/runtime/runtime.h"

static uint64_t find(const struct elf_file *file, const char *symbol, struct runtime_image *image)
{
    image->obstacle = "sprof cannot read its frames";
    return elf_file_section(file, ".data") ? elf_symbol_address(file, symbol) : 0;
}

static bool detect_perl(const struct elf_file *file, struct runtime_image *image)
{
    return (image->entry = find(file, "Perl_runops_standard", image));
}

/* The second is of 5.1 and LuaJIT. */
static bool detect_lua(const struct elf_file *file, struct runtime_image *image)
{
    return (image->entry = find(file, "lua_pcallk", image)) ||
           (image->entry = find(file, "lua_pcall", image));
}

static bool detect_dotnet(const struct elf_file *file, struct runtime_image *image)
{
    return find(file, "coreclr_execute_assembly", image);
}

static bool detect_beam(const struct elf_file *file, struct runtime_image *image)
{
    return find(file, "enif_alloc_env", image);
}

const struct runtime perl_runtime = {
    .id = RUNTIME_PERL,
    .name = "Perl",
    .detect = detect_perl,
    .advice = "Devel::NYTProf profiles its subroutines",
};

const struct runtime lua_runtime = {
    .id = RUNTIME_LUA,
    .name = "Lua",
    .detect = detect_lua,
    .advice = "LuaJIT profiles its functions with -jp, and Lua with a hook of debug.sethook",
};

const struct runtime dotnet_runtime = {
    .id = RUNTIME_DOTNET,
    .name = ".NET",
    .detect = detect_dotnet,
    .has_perf_map = true,
    .advice = "it writes one if it is started with DOTNET_PerfMapEnabled=1",
};

const struct runtime beam_runtime = {
    .id = RUNTIME_BEAM,
    .name = "The BEAM",
    .detect = detect_beam,
    .has_perf_map = true,
    .advice = "it writes one if it is started with +JPperf true",
};
