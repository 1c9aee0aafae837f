#include "symbol/runtime/v8.h"

#include "format/base/text.h"
#include "symbol/elf/elf_lookup.h"
#include "symbol/elf/unwind_ranges.h"
#include "symbol/runtime/runtime.h"

#define PREFIX "v8dbg_"
#define MIN_BUILTINS_SIZE (512 * KIB)

_Static_assert(V8_FACT_COUNT <= MAX_RUNTIME_FACTS, "an image has no room for them");

/* A name goes on with a C++ type, which changes from version to version. */
static const char *const published[V8_FACT_COUNT] = {
    [V8_FUNCTION_SHARED] = "class_JSFunction__shared__",
    [V8_SHARED_NAME] = "class_SharedFunctionInfo__name_or_scope_info__",
    [V8_SHARED_SCRIPT] = "class_SharedFunctionInfo__script_",
    [V8_SCRIPT_NAME] = "class_Script__name__",
    [V8_SCRIPT_SOURCE] = "class_Script__source__",
    [V8_SCOPE_FIRST_VARIABLE] = "scopeinfo_idx_first_vars",
    [V8_SCOPE_VARIABLE_COUNT] = "scopeinfo_idx_ncontextlocals",
    [V8_BYTECODE_DATA] = "class_BytecodeArray__data__",
    [V8_CODE_FLAGS] = "class_Code__flags__",
    [V8_CODE_SIZE] = "class_Code__instruction_size__",
    [V8_CODE_HEADER] = "class_Code__instruction_start__uintptr_t",
    [V8_STREAM_HEADER] = "class_InstructionStream__instruction_start__",
    [V8_KIND_BASELINE] = "CodeKindBaseline",
    [V8_INDEX_LITERALS] = "DeoptimizationDataLiteralArrayIndex",
    [V8_INDEX_INLININGS] = "DeoptimizationDataInliningPositionsIndex",
    [V8_INDEX_SHARED] = "DeoptimizationDataSharedFunctionInfoIndex",
    [V8_INDEX_WRAPPED_SHARED] = "DeoptimizationDataWrappedSharedFunctionInfoIndex",
    [V8_TYPE_SHARED] = "type_SharedFunctionInfo__",
    [V8_TYPE_SCRIPT] = "type_Script__",
    [V8_TYPE_SCOPE] = "type_ScopeInfo__",
    [V8_TYPE_BYTECODE] = "type_BytecodeArray__",
    [V8_TYPE_CODE] = "type_Code__",
    [V8_TYPE_DEBUG_INFO] = "type_DebugInfo__",
    [V8_TYPE_BYTES] = "type_ByteArray__",
    [V8_TYPE_TRUSTED_BYTES] = "type_TrustedByteArray__",
    [V8_FRAME_WASM] = "frametype_WasmFrame",
    [V8_BYTECODE_REGISTER] = "InterpreterBytecodeArrayRegister",
    [V8_OFFSET_REGISTER] = "InterpreterBytecodeOffsetRegister",
    [V8_SMI_SHIFT] = "SmiShiftSize",
};

static const char *const plumbing[] = {"Builtins_",
                                       "v8_Default_embedded_blob",
                                       "v8::internal::(anonymous namespace)::Invoke",
                                       "v8::internal::Execution::",
                                       "v8::internal::Builtin_HandleApi",
                                       "v8::internal::(anonymous namespace)::HandleApiCallHelper",
                                       "v8::internal::FunctionCallbackArguments::",
                                       "v8::Function::Call",
                                       NULL};

static uint32_t number_at(const struct elf_file *file, uint64_t address)
{
    struct cursor bytes = address ? elf_file_bytes_at(file, address) : (struct cursor){0};
    return cursor_u32(&bytes);
}

static void read_published(const struct elf_file *file, const struct elf_section *symbols,
                           uint64_t *facts)
{
    for (struct cursor rest = symbols->data; rest.left >= sizeof(Elf64_Sym);) {
        Elf64_Sym symbol;
        cursor_copy(&rest, &symbol, sizeof symbol);
        const char *name = symbol.st_size == 4 ? elf_name_of(file, symbols, &symbol) : "";
        for (size_t i = 0; i < V8_FACT_COUNT && text_starts_with(name, PREFIX); i++)
            if (published[i] && text_starts_with(name + strlen(PREFIX), published[i]))
                facts[i] = number_at(file, symbol.st_value);
    }
}

/* Stripping removes their symbols. But they are the one large stretch with no unwind data. */
static void find_builtins(const struct elf_file *file, uint64_t *facts)
{
    const struct frame_index index = frame_index_of(file);
    uint64_t before;
    struct cie cie;
    struct fde fde;
    frame_index_widest_step(&index, &before, &facts[V8_BUILTINS_END]);
    facts[V8_BUILTINS_START] = fde_find(file, &index, before, &cie, &fde) == FRAME_FOUND
                                   ? fde.start + fde.size
                                   : facts[V8_BUILTINS_END];
}

static bool detect(const struct elf_file *file, struct runtime_image *v8)
{
    enum {
        SHIFT_WITH_WHOLE_POINTERS = 31
    };
    const struct elf_section *symbols = elf_file_section(file, ".dynsym");
    if (!symbols || !elf_symbol_address(file, PREFIX "SmiShiftSize"))
        return false;
    v8->state = elf_symbol_address(file, "_ZN2v88internal7Version6major_E");
    v8->major = number_at(file, v8->state);
    v8->minor = number_at(file, elf_symbol_address(file, "_ZN2v88internal7Version6minor_E"));
    read_published(file, symbols, v8->facts);
    find_builtins(file, v8->facts);
    if (v8->facts[V8_SMI_SHIFT] != SHIFT_WITH_WHOLE_POINTERS)
        v8->obstacle = "sprof does not read a build that compresses its pointers";
    else if (excess(v8->facts[V8_BUILTINS_END], v8->facts[V8_BUILTINS_START]) < MIN_BUILTINS_SIZE)
        v8->obstacle = "its built-in routines were not found";
    return true;
}

const struct runtime v8_runtime = {
    .id = RUNTIME_V8,
    .name = "V8",
    .detect = detect,
    .own_heap = "keeps its objects in a heap of its own, which --heap does not see: only its "
                "native memory is shown",
    .has_perf_map = true,
    .advice = "node writes one with --perf-basic-prof --interpreted-frames-native-stack",
    .plumbing = plumbing,
    .is_work_otherwise = true,
};
