/* PHP: its command line, php-fpm, and the module for a web server. */
#include "symbol/elf/elf_lookup.h"
#include "symbol/runtime/runtime.h"

static const char *const work[] = {"zend_gc_collect_cycles", "compile_file", "compile_string",
                                   "persistent_compile_file", NULL};
static const char *const plumbing[] = {"execute_", "zend_",       "_zend_", "ZEND_", "zif_",
                                       "zim_",     "php_execute", "do_cli", NULL};

static bool detect(const struct elf_file *file, struct runtime_image *php)
{
    if (!elf_file_section(file, ".data") ||
        !(php->eval_loop = elf_symbol_address(file, "execute_ex")) ||
        !elf_symbol_address(file, "zend_execute"))
        return false;
    struct cursor version = runtime_text_after(file, "X-Powered-By: PHP/");
    runtime_take_version(&version, php);
    php->state = elf_symbol_address(file, "executor_globals");
    if (!php->state)
        php->obstacle = "sprof does not read a thread-safe (ZTS) build";
    return true;
}

const struct runtime php_runtime = {
    .id = RUNTIME_PHP,
    .name = "PHP",
    .detect = detect,
    .own_heap =
        "keeps its values in a heap of its own, which --heap sees only with USE_ZEND_ALLOC=0",
    .work = work,
    .plumbing = plumbing,
};
