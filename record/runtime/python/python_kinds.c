#include "record/runtime/python/python_kinds.h"

#define MAX_BASES 16
#define MAX_TYPE_NAME 96

static const struct {
    const char *name;
    enum python_kind kind;
} kinds[] = {
    {"NoneType", KIND_NONE},
    {"bool", KIND_BOOL},
    {"int", KIND_INT},
    {"float", KIND_FLOAT},
    {"str", KIND_STRING},
    {"tuple", KIND_TUPLE},
    {"list", KIND_LIST},
    {"dict", KIND_DICT},
    {"module", KIND_MODULE},
    {"cell", KIND_CELL},
    {"frame", KIND_FRAME},
    {"function", KIND_FUNCTION},
    {"method", KIND_METHOD},
    {"builtin_function_or_method", KIND_METHOD},
    {"functools.partial", KIND_PARTIAL},
    {"coroutine", KIND_COROUTINE},
    {"generator", KIND_COROUTINE},
    {"async_generator", KIND_COROUTINE},
    {"coroutine_wrapper", KIND_WRAPPER},
    {"async_generator_asend", KIND_WRAPPER},
    {"async_generator_athrow", KIND_WRAPPER},
    {"anext_awaitable", KIND_WRAPPER},
    {"TaskWakeupMethWrapper", KIND_WRAPPER},
    {"_asyncio.Future", KIND_FUTURE},
    {"_asyncio.Task", KIND_TASK},
    {"TaskGroup", KIND_TASK_GROUP},
    {"TimerHandle", KIND_TIMER},
    {"uvloop.loop.TimerHandle", KIND_TIMER},
    {"greenlet.greenlet", KIND_GREENLET},
};

static void add_name(const struct python_memory *memory, uint64_t type, struct buf *out)
{
    remote_append_text(memory->remote, python_word(memory, type, PY_TYPE_NAME), MAX_TYPE_NAME, out);
}

static enum python_kind kind_of_type(const struct python_memory *memory, uint64_t type)
{
    AUTO_BUF struct buf name = {0};
    for (size_t depth = 0; type && depth < MAX_BASES; depth++) {
        name.size = 0;
        add_name(memory, type, &name);
        for (size_t i = 0; i < ARRAY_SIZE(kinds); i++)
            if (strcmp(buf_text(&name), kinds[i].name) == 0)
                return kinds[i].kind;
        type = python_word(memory, type, PY_TYPE_BASE);
    }
    return KIND_OTHER;
}

/* It is asked of words that may be anything, so a read that fails is no failure. */
enum python_kind python_kind_of(struct python_walk *python, uint64_t object)
{
    if (!may_be_pointer(object) || object % 8)
        return KIND_OTHER;
    struct remote *remote = python->memory.remote;
    struct idmap *known = &python->walk->kinds;
    const bool had_failed = remote->failed;
    const uint64_t type = python_word(&python->memory, object, PY_OBJECT_TYPE);
    if (!idmap_get(known, type))
        idmap_put(known, type, kind_of_type(&python->memory, type) + 1);
    remote->failed = had_failed;
    return (enum python_kind)(idmap_get(known, type) - 1);
}

void python_type_name(const struct python_memory *memory, uint64_t object, struct buf *out)
{
    add_name(memory, python_word(memory, object, PY_OBJECT_TYPE), out);
}

void python_items(struct python_walk *python, uint64_t object, size_t limit, u64_vec *items)
{
    const struct python_memory *memory = &python->memory;
    const enum python_kind kind = python_kind_of(python, object);
    if (kind != KIND_TUPLE && kind != KIND_LIST)
        return;
    const uint64_t first = kind == KIND_TUPLE ? object + memory->layout->at[PY_TUPLE_ITEMS]
                                              : python_member(memory, object, 1);
    const uint64_t count = python_member(memory, object, 0);
    for (size_t i = 0; i < MIN(count, limit); i++)
        VEC_PUSH(items, remote_word(memory->remote, first + 8 * i));
}
