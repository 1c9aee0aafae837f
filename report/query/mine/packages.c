#include "report/query/mine/packages.h"

#include <ctype.h>
#include <sys/stat.h>

#include "format/base/path.h"
#include "format/base/text.h"
#include "format/event/language.h"
#include "format/profile/frame_name.h"
#include "report/query/pattern.h"

#define GENERATED_PACKAGE "[generated code]"
#define LIST(...) ((const char *const[]){__VA_ARGS__, NULL})

struct code {
    const struct profile_function *function;
    const char *name, *file, *module;
    bool is_in_go;
};

/* Where installers put packages. The first that a path has counts, at its last occurrence. */
static const struct place {
    const char *part;
    int skipped, kept; /* how many of the folders that follow */
    const char *name;  /* or else it has this one */
} places[] = {
    {"/site-packages/", 0, 1, NULL},
    {"/dist-packages/", 0, 1, NULL},
    {"/node_modules/", 0, 1, NULL},
    {"/usr/share/nodejs/", 0, 1, NULL},
    {"/gems/", 0, 1, NULL},
    {"/vendor_ruby/", 0, 1, NULL},
    {"/registry/src/", 1, 1, NULL},
    {"/cargo/registry/", 0, 1, NULL},
    {"/git/checkouts/", 0, 1, NULL},
    {"/usr/share/php/", 0, 1, NULL},
    {"/lib/python3", 0, 0, "[Python's standard library]"},
    {"/lib64/python3", 0, 0, "[Python's standard library]"},
    {"<frozen ", 0, 0, "[Python's standard library]"},
    {"/lib/ruby/", 0, 0, "[Ruby's standard library]"},
    {"<internal:", 0, 0, "[Ruby's standard library]"},
    {"node:", 0, 0, "[node's standard library]"},
    {"/rustc/", 0, 0, "[Rust's standard library]"},
    {"/usr/src/rustc", 0, 0, "[Rust's standard library]"},
    {"/rustlib/", 0, 0, "[Rust's standard library]"},
    {"/include/c++/", 0, 0, "[C++'s standard library]"},
    {"/usr/include/", 0, 1, NULL},
};

static const char *after_last(const char *text, const char *part)
{
    const char *last = NULL;
    for (const char *at = text; (at = strstr(at, part)); at++)
        last = at + strlen(part);
    return last;
}

static size_t length_of_parts(const char *text, int count, char separator)
{
    const char *end = strchrnul(text, separator);
    while (--count > 0 && *end)
        end = strchrnul(end + 1, separator);
    return (size_t)(end - text);
}

/* "serde-1.0.3" and "six.py" lose their ends. */
static void add_folders(struct buf *out, const char *path, int count)
{
    size_t length = length_of_parts(path, count + (*path == '@'), '/');
    for (size_t i = 1; i < length; i++)
        if ((path[i] == '-' && isdigit((unsigned char)path[i + 1])) ||
            (path[i] == '.' && !path[length]))
            length = i;
    buf_add(out, path, length);
}

static bool add_by_path(struct buf *out, const char *path)
{
    for (const struct place *place = places; place < places + ARRAY_SIZE(places); place++) {
        const char *rest = after_last(path, place->part);
        if (!rest)
            continue;
        rest += place->skipped ? length_of_parts(rest, place->skipped, '/') : 0;
        if (place->name)
            buf_add_text(out, place->name);
        else
            add_folders(out, rest + (*rest == '/'), place->kept);
        return true;
    }
    return false;
}

/* A class does not tell its archive, so libraries are known by their makers. */
static void add_of_java(struct buf *out, const char *name)
{
    if (text_starts_with_any(name, LIST("java.", "javax.", "jdk.", "sun.", "com.sun.")))
        buf_add_text(out, "[Java's standard library]");
    else if (text_starts_with_any(
                 name, LIST("org.apache.", "org.eclipse.", "com.google.", "com.fasterxml.")))
        buf_add(out, name, length_of_parts(name, 3, '.'));
    else if (text_starts_with_any(name, LIST("org.springframework.", "org.hibernate.", "org.slf4j.",
                                             "org.junit.", "org.jboss.", "org.postgresql.",
                                             "org.gradle.", "io.netty.", "io.grpc.", "io.vertx.",
                                             "io.quarkus.", "io.micronaut.", "io.undertow.",
                                             "ch.qos.", "com.mysql.", "com.zaxxer.")))
        buf_add(out, name, length_of_parts(name, 2, '.'));
    else if (text_starts_with_any(name, LIST("jakarta.", "kotlin.", "kotlinx.", "scala.",
                                             "clojure.", "groovy.", "reactor.", "akka.")))
        buf_add(out, name, length_of_parts(name, 1, '.'));
}

static void add_of_go(struct buf *out, const struct code *code)
{
    const char *const *standard =
        LIST("archive", "bufio", "bytes", "cmp", "compress", "container", "context", "crypto",
             "database", "debug", "encoding", "errors", "flag", "fmt", "go", "hash", "html",
             "image", "internal", "io", "iter", "log", "maps", "math", "mime", "net", "os", "path",
             "reflect", "regexp", "runtime", "slices", "sort", "strconv", "strings", "sync",
             "syscall", "testing", "text", "time", "type", "unicode", "vendor");
    AUTO_FREE char *path = xstrndup(code->name, strcspn(code->name, "[(:"));
    const char *slash = strrchr(path, '/');
    *strchrnul(slash ? slash : path, '.') = '\0';
    AUTO_FREE char *first = xstrndup(path, strcspn(path, "/"));
    bool is_standard = !strchr(code->name, '.');
    for (; *standard; standard++)
        is_standard |= strcmp(first, *standard) == 0;
    if (is_standard)
        buf_add_text(out, "[Go's standard library]");
    else if (*code->file ? strchr(code->file, '@') || strstr(code->file, "/vendor/") ||
                               strstr(code->file, "/gocode/")
                         : strchr(first, '.') != NULL)
        buf_add(out, path, length_of_parts(path, 3, '/'));
}

/* "<u8 as alloc::Trait>::f" is the trait's, and "<mine::T as core::Trait>::f" the type's. */
static bool is_in_namespace(const char *name, const char *const *namespaces)
{
    name += strspn(name, "<&*[( ");
    name += text_starts_with(name, "mut ") ? strlen("mut ") : 0;
    const char *trait = strstr(name, " as "), *scope = strstr(name, "::");
    return text_starts_with_any(trait && (!scope || trait < scope) ? trait + strlen(" as ") : name,
                                namespaces);
}

static void add_of_native(struct buf *out, const struct code *code)
{
    const bool is_library = strstr(path_base(code->module), ".so");
    const bool is_installed = text_starts_with_any(
        code->module, LIST("/usr/lib", "/usr/bin", "/usr/sbin", "/lib", "/bin", "/sbin", "["));
    if (add_by_path(out, code->module))
        return;
    if (is_installed || code->function->role != ROLE_NONE || (is_library && !*code->file) ||
        text_starts_with_any(code->name, LIST("_start", "__libc_")))
        buf_add_text(out, path_base(code->module));
    else if (code->is_in_go)
        add_of_go(out, code);
    else if (!add_by_path(out, code->file) &&
             (!*code->file || text_starts_with(code->file, "library/") ||
              strstr(code->file, "/library/")) &&
             is_in_namespace(code->name, LIST("std::", "core::", "alloc::", "hashbrown::",
                                              "__gnu_cxx::", "__rust_", "__rdl_")))
        buf_add_text(out, "[standard library]");
}

/* Adds nothing for the user's own. */
static void add_guess(struct buf *out, const struct code *code)
{
    const char *vendor =
        text_ends_with(code->file, ".php") ? after_last(code->file, "/vendor/") : NULL;
    if (code->function->kind == FUNCTION_KERNEL)
        buf_add_text(out, KERNEL_MODULE);
    else if (code->function->kind == FUNCTION_JIT)
        buf_add_text(out, GENERATED_PACKAGE);
    else if (code->function->kind != FUNCTION_SCRIPT)
        add_of_native(out, code);
    else if (language_by_module(code->module) == &language_java)
        add_of_java(out, code->name);
    else if (vendor)
        add_folders(out, vendor, 2);
    else if (!add_by_path(out, code->file) && *code->module &&
             (!*code->file || text_starts_with(code->file, "/usr/bin/")))
        buf_add_text(out, *code->file ? path_base(code->file) : code->module);
}

/* A folder stands for all below it. */
static void compile_choices(struct pattern *pattern, const text_vec *choices)
{
    AUTO_BUF struct buf all = {0};
    VEC_FOR (choice, choices) {
        struct stat status;
        AUTO_FREE char *folder =
            !stat(*choice, &status) && S_ISDIR(status.st_mode) ? realpath(*choice, NULL) : NULL;
        buf_add_text(&all, all.size ? "|" : "");
        buf_add_text(&all, folder ? "^" : *choice);
        if (folder) {
            pattern_add_literal(&all, folder);
            buf_add_text(&all, folder[1] ? "/" : "");
        }
    }
    error_destroy(pattern_init(pattern, buf_text(&all)));
}

static bool *find_go_modules(const struct profile *profile)
{
    bool *is_go = NEW_ARRAY(bool, profile->modules.count);
    VEC_FOR (function, &profile->functions)
        is_go[function->module] |=
            text_starts_with(profile_text(profile, function->name), "runtime.");
    return is_go;
}

/* What namedtuple and dataclasses make lies in "<string>", but so does a program given with -c. */
static void disown_evaluated(struct packages *packages, const struct profile *profile)
{
    AUTO_VEC u32_vec evaluated = {0};
    bool has_own_file = false;
    for (uint32_t i = 1; i < profile->functions.count; i++) {
        const struct profile_function *function = &profile->functions.items[i];
        if (!packages->is_own[i] || function->kind != FUNCTION_SCRIPT)
            continue;
        if (text_starts_with_any(profile_text(profile, function->file), LIST("<", "(eval")))
            VEC_PUSH(&evaluated, i);
        else
            has_own_file = true;
    }
    for (size_t i = 0; has_own_file && i < evaluated.count; i++) {
        packages->is_own[evaluated.items[i]] = false;
        packages->name[evaluated.items[i]] = GENERATED_PACKAGE;
        packages->is_mixed = true;
    }
}

void packages_init(struct packages *packages, const struct profile *profile)
{
    *packages = (struct packages){.name = NEW_ARRAY(const char *, profile->functions.count),
                                  .is_own = NEW_ARRAY(bool, profile->functions.count)};
    CLEANUP(pattern_deinit) struct pattern own = {0};
    if (profile->own_code && profile->own_code->count)
        compile_choices(&own, profile->own_code);
    AUTO_FREE bool *is_go = find_go_modules(profile);
    AUTO_BUF struct buf name = {0};
    bool has[2] = {0};
    for (size_t i = 1; i < profile->functions.count; i++) {
        const struct profile_function *function = &profile->functions.items[i];
        if (function->kind == FUNCTION_MARKER)
            continue;
        const struct code code = {
            function, profile_text(profile, function->name),
            profile_text(profile, function->file ? function->file : function->declaration.file),
            profile_text(profile, profile->modules.items[function->module].path),
            is_go[function->module]};
        name.size = 0;
        add_guess(&name, &code);
        /* What is inlined from a library's headers lies in the user's binary, and is not theirs. */
        const bool is_own = !own.is_set
                                ? !name.size
                                : pattern_matches(&own, code.name) ||
                                      pattern_matches(&own, *code.file ? code.file : code.module);
        if (!is_own && !name.size)
            buf_add_text(&name,
                         function->module ? module_name(profile, function->module) : UNKNOWN_FRAME);
        packages->name[i] = is_own ? OWN_PACKAGE : strtab_keep(&packages->texts, buf_text(&name));
        has[packages->is_own[i] = is_own] = true;
    }
    packages->is_mixed = has[false] && has[true];
    if (!own.is_set)
        disown_evaluated(packages, profile);
}

void packages_deinit(struct packages *packages)
{
    free((void *)packages->name);
    free(packages->is_own);
    strtab_deinit(&packages->texts);
}
