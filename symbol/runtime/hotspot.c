#include "symbol/runtime/hotspot.h"

#include <ctype.h>

#include "symbol/elf/elf_lookup.h"
#include "symbol/runtime/runtime.h"

static const char *const plumbing[] = {"JavaCalls::",
                                       "jni_invoke_",
                                       "jni_Call",
                                       "jni_NewObject",
                                       "thread_entry",
                                       "thread_native_entry",
                                       "java_start",
                                       "Thread::call_run",
                                       "JavaThread::run",
                                       "JavaThread::thread_main_inner",
                                       "Reflection::invoke",
                                       "invoke",
                                       NULL};

/* "... JRE (17.0.9+9)". A vendor may put its own name first, and Java 8 calls itself 1.8. */
static void find_version(const struct elf_file *file, struct runtime_image *java)
{
    struct cursor text = runtime_text_after(file, " JRE (");
    while (text.left && *text.at && !(text.at[-1] == '(' && isdigit(*text.at)))
        cursor_u8(&text);
    runtime_take_version(&text, java);
    java->major = java->major == 1 ? java->minor : java->major;
    java->minor = 0;
}

static bool detect(const struct elf_file *file, struct runtime_image *java)
{
    static const struct {
        const char *table, *stride;
        uint64_t size;
    } tables[HOTSPOT_FACT_COUNT] = {
        {"gHotSpotVMStructs", "gHotSpotVMStructEntryArrayStride", HOTSPOT_FIELD_SIZE},
        {"gHotSpotVMTypes", "gHotSpotVMTypeEntryArrayStride", HOTSPOT_TYPE_SIZE},
        {"gHotSpotVMIntConstants", "gHotSpotVMIntConstantEntryArrayStride", HOTSPOT_CONSTANT_SIZE},
    };
    for (size_t i = 0; i < HOTSPOT_FACT_COUNT; i++) {
        if (!elf_file_section(file, ".data") ||
            !(java->facts[i] = elf_symbol_address(file, tables[i].table)))
            return false;
        /* A stride that is set at start-up is 0 in the file. */
        struct cursor bytes = elf_file_bytes_at(file, elf_symbol_address(file, tables[i].stride));
        const uint64_t stride = cursor_u64(&bytes);
        if (stride && stride != tables[i].size)
            java->obstacle = "it describes itself in an unknown way";
    }
    find_version(file, java);
    return true;
}

const struct runtime hotspot_runtime = {
    .id = RUNTIME_HOTSPOT,
    .name = "Java",
    .detect = detect,
    .own_heap = "keeps its objects in a heap of its own, which --heap does not see: only the JVM's "
                "native memory is shown",
    .has_one_number = true,
    .has_perf_map = true,
    .advice = "start it with -XX:+PreserveFramePointer, and run 'jcmd PID Compiler.perfmap' before "
              "the recording ends",
    .plumbing = plumbing,
    .is_work_otherwise = true,
};
