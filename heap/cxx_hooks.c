/*
 * C++'s new and delete. The usual ones call malloc and free, and are only passed on. Those of
 * jemalloc and tcmalloc do not, and are counted here.
 */
#include <dlfcn.h>
#include <stdlib.h>

#include "heap/hooks.h"

/* No form has more than two further arguments, which are passed on whether it has them or not. */
typedef void *new_function(size_t size, uintptr_t second, uintptr_t third);
typedef void delete_function(void *block, uintptr_t second, uintptr_t third);

struct new_form {
    const char *symbol;
    bool is_aligned, throws;
    new_function *next;
    size_t counted;
};

/* Where no C++ runtime was loaded with the program. */
static void *new_otherwise(const struct new_form *form, size_t size, uintptr_t second,
                           uintptr_t third)
{
    static const char *const runtimes[] = {"libstdc++.so.6", "libc++.so.1"};
    void *block = NULL;
    if (!form->is_aligned)
        block = malloc(size ? size : 1);
    else if (posix_memalign(&block, second > sizeof block ? second : sizeof block, size ? size : 1))
        block = NULL;
    if (block)
        return block;
    /* Only the runtime can call the handler, or throw. */
    new_function *real = (new_function *)dlsym(RTLD_NEXT, form->symbol);
    for (size_t i = 0; !real && i < sizeof runtimes / sizeof *runtimes; i++) {
        void *runtime = dlopen(runtimes[i], RTLD_LAZY | RTLD_NOLOAD);
        real = runtime ? (new_function *)dlsym(runtime, form->symbol) : NULL;
    }
    if (!real && form->throws)
        abort();
    return real ? real(size, second, third) : NULL;
}

static __attribute__((noinline)) void *new_slowly(struct new_form *form, size_t size,
                                                  uintptr_t second, uintptr_t third)
{
    if (!form->next)
        cxx_hooks_begin(); /* another library's constructor may come before this one's */
    return form->next ? note_block(form->next(size, second, third), size & form->counted)
                      : new_otherwise(form, size, second, third);
}

#define NEW_FORMS(EACH)                                                                            \
    EACH(new_one, "_Znwm", false, true)                                                            \
    EACH(new_one_aligned, "_ZnwmSt11align_val_t", true, true)                                      \
    EACH(new_array, "_Znam", false, true)                                                          \
    EACH(new_array_aligned, "_ZnamSt11align_val_t", true, true)                                    \
    EACH(try_one, "_ZnwmRKSt9nothrow_t", false, false)                                             \
    EACH(try_one_aligned, "_ZnwmSt11align_val_tRKSt9nothrow_t", true, false)                       \
    EACH(try_array, "_ZnamRKSt9nothrow_t", false, false)                                           \
    EACH(try_array_aligned, "_ZnamSt11align_val_tRKSt9nothrow_t", true, false)

#define DELETE_FORMS(EACH)                                                                         \
    EACH(delete_one, "_ZdlPv")                                                                     \
    EACH(delete_one_sized, "_ZdlPvm")                                                              \
    EACH(delete_one_tried, "_ZdlPvRKSt9nothrow_t")                                                 \
    EACH(delete_one_aligned, "_ZdlPvSt11align_val_t")                                              \
    EACH(delete_one_sized_aligned, "_ZdlPvmSt11align_val_t")                                       \
    EACH(delete_one_tried_aligned, "_ZdlPvSt11align_val_tRKSt9nothrow_t")                          \
    EACH(delete_array, "_ZdaPv")                                                                   \
    EACH(delete_array_sized, "_ZdaPvm")                                                            \
    EACH(delete_array_tried, "_ZdaPvRKSt9nothrow_t")                                               \
    EACH(delete_array_aligned, "_ZdaPvSt11align_val_t")                                            \
    EACH(delete_array_sized_aligned, "_ZdaPvmSt11align_val_t")                                     \
    EACH(delete_array_tried_aligned, "_ZdaPvSt11align_val_tRKSt9nothrow_t")

#define DEFINE_NEW(name, symbol, is_aligned, throws)                                               \
    static struct new_form name##_form = {symbol, is_aligned, throws, NULL, 0};                    \
    EXPORTED new_function name __asm__(symbol);                                                    \
    void *name(size_t size, uintptr_t second, uintptr_t third)                                     \
    {                                                                                              \
        return name##_form.next && passes_unsampled(size & name##_form.counted)                    \
                   ? name##_form.next(size, second, third)                                         \
                   : new_slowly(&name##_form, size, second, third);                                \
    }
NEW_FORMS(DEFINE_NEW)

static __attribute__((noinline)) void delete_slowly(delete_function *next, void *block,
                                                    uintptr_t second, uintptr_t third)
{
    note_free(block);
    if (next)
        next(block, second, third);
    else
        free(block);
}

#define DEFINE_DELETE(name, symbol)                                                                \
    static delete_function *next_##name;                                                           \
    EXPORTED delete_function name __asm__(symbol);                                                 \
    void name(void *block, uintptr_t second, uintptr_t third)                                      \
    {                                                                                              \
        if (next_##name && !may_be_sampled(block))                                                 \
            next_##name(block, second, third);                                                     \
        else                                                                                       \
            delete_slowly(next_##name, block, second, third);                                      \
    }
DELETE_FORMS(DEFINE_DELETE)

#define FIND_DELETE(name, symbol) next_##name = (delete_function *)dlsym(RTLD_NEXT, symbol);
#define LIST_NEW(name, ...) &name##_form,

/* The forms that others call come first. */
void cxx_hooks_begin(void)
{
    enum {
        SMALL = 64
    };
    static struct new_form *const forms[] = {NEW_FORMS(LIST_NEW)};
    static const char nothrow;
    static bool has_begun;
    if (LOAD(has_begun) || !REPLACE(has_begun, false, true) || !dlsym(RTLD_NEXT, forms[0]->symbol))
        return;
    find_allocator();
    DELETE_FORMS(FIND_DELETE)
    for (size_t i = 0; i < sizeof forms / sizeof *forms; i++)
        forms[i]->next = (new_function *)dlsym(RTLD_NEXT, forms[i]->symbol);
    /* The program's own new, which these may call, must not run before the program has begun. */
    Dl_info own, first;
    for (size_t i = 0; i < sizeof forms / sizeof *forms; i++)
        if (!dladdr(forms, &own) || !dladdr(dlsym(RTLD_DEFAULT, forms[i]->symbol), &first) ||
            first.dli_fbase != own.dli_fbase)
            return;
    for (size_t i = 0; i < sizeof forms / sizeof *forms; i++) {
        struct new_form *form = forms[i];
        const bool is_array = form->symbol[3] == 'a';
        if (!form->next)
            continue;
        const uint64_t saved = begin_trial();
        void *block =
            form->next(SMALL, form->is_aligned ? SMALL : (uintptr_t)&nothrow, (uintptr_t)&nothrow);
        form->counted = end_trial(saved);
        (form->is_aligned ? is_array ? delete_array_aligned : delete_one_aligned
         : is_array       ? delete_array
                          : delete_one)(block, SMALL, 0);
    }
}
