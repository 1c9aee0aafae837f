/* Go. Its table of functions, which also gives names and lines, is read in symbol/elf. */
#include "symbol/runtime/go.h"

#include "format/base/text.h"
#include "symbol/runtime/runtime.h"

/* Without section headers, the last writable segment stands for either section. */
static void find_variables(const struct elf_file *file, const char *name, uint64_t *start_and_size)
{
    VEC_FOR (segment, &file->segments) {
        if (segment->p_type != PT_LOAD || !(segment->p_flags & PF_W))
            continue;
        start_and_size[0] = segment->p_vaddr;
        start_and_size[1] = segment->p_memsz;
    }
    VEC_FOR (section, &file->sections) {
        if (strcmp(section->name, name) != 0 || file->has_implied_sections)
            continue;
        start_and_size[0] = section->header.sh_addr;
        start_and_size[1] = section->header.sh_size;
    }
}

/* Since Go 1.18, the version follows this section's header, after a byte for its length. */
static void find_version(const struct elf_file *file, struct runtime_image *image)
{
    const size_t header_size = 32;
    const struct elf_section *build = elf_file_section(file, ".go.buildinfo");
    struct cursor text = build ? cursor_at(build->data, header_size + 1) : (struct cursor){0};
    if (cursor_u16(&text) == ('g' | 'o' << 8))
        runtime_take_version(&text, image);
}

/* An outside linker may have merged the table into another section. */
static bool detect(const struct elf_file *file, struct runtime_image *image)
{
    if (!has_go_mark(file) && !elf_file_section(file, ".gopclntab") &&
        !elf_file_section(file, ".data.rel.ro.gopclntab"))
        return false;
    find_version(file, image);
    find_variables(file, ".data", &image->facts[GO_DATA_START]);
    find_variables(file, ".bss", &image->facts[GO_ZEROED_START]);
    return true;
}

static bool owns_frames(struct module *module)
{
    return module_go_table(module) != NULL;
}

/* Wrappers between Go's calling conventions have these names too, but leave the stack alone. */
static enum stack_switch switch_of(const struct go_function *function)
{
    static const struct {
        const char *name;
        enum stack_switch kind;
    } switches[] = {
        {"runtime.systemstack", SWITCH_OFF_TASK}, {"runtime.asmcgocall", SWITCH_OFF_TASK},
        {"runtime.morestack", SWITCH_SUSPENDS},   {"runtime.cgocallback", SWITCH_ONTO_TASK},
        {"runtime.schedule", SWITCH_DROPS_TASK},  {"runtime.execute", SWITCH_DROPS_TASK},
    };
    for (size_t i = 0; i < ARRAY_SIZE(switches); i++)
        if (strcmp(function->name, switches[i].name) == 0 &&
            (function->writes_sp || switches[i].kind == SWITCH_DROPS_TASK))
            return switches[i].kind;
    return SWITCH_NONE;
}

static bool frame_at(struct module *module, uint64_t elf_address, struct runtime_frame *frame)
{
    /* The scheduler's own stack begins at these. What called them is a goroutine, on another. */
    static const char *const stack_switches[] = {"runtime.mcall", "runtime.morestack",
                                                 "runtime.systemstack", "runtime.clone"};
    static const char *const injected[] = {"runtime.asyncPreempt", "runtime.sigpanic"};
    const struct go_table *table = module_go_table(module);
    struct go_function function;
    if (!go_table_find(table, elf_address, &function))
        return false;
    /* A signal handler is outermost to Go, but the kernel's frame leads on from it. */
    const bool is_root =
        (function.is_outermost && strcmp(function.name, "runtime.sigtramp") != 0) ||
        (text_starts_with(function.name, "_rt0_") && text_ends_with(function.name, "_linux"));
    *frame = (struct runtime_frame){
        .function = function.start,
        .function_end = function.end,
        .stack_switch = switch_of(&function),
        .is_outermost =
            is_root || text_is_among(function.name, stack_switches, ARRAY_SIZE(stack_switches)),
        .writes_sp = function.writes_sp,
        .is_assembly = function.is_assembly,
        .is_injected = text_is_among(function.name, injected, ARRAY_SIZE(injected)),
        .size = go_frame_size(table, &function, elf_address),
    };
    return true;
}

const struct runtime go_runtime = {
    .id = RUNTIME_GO,
    .name = "Go",
    .detect = detect,
    .own_heap =
        "keeps its objects in a heap of its own, which --heap does not see: use its net/http/pprof",
    .owns_frames = owns_frames,
    .frame_at = frame_at,
    .entry_functions = (const char *const[]){"runtime.goexit", NULL},
    .idles_in =
        (const char *const[]){"runtime.schedule", "runtime.sysmon", "runtime.templateThread", NULL},
    .waits_in = (const char *const[]){"runtime.", "syscall.", NULL},
};
