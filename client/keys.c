#include "client/keys.h"

#include <errno.h>
#include <pthread.h>
#include <stdbool.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/prctl.h>
#include <time.h>
#include <unistd.h>

#include "client/otel_layout.h"

#ifndef PR_SET_VMA
#define PR_SET_VMA 0x53564d41
#define PR_SET_VMA_ANON_NAME 0
#endif

#define CONTEXT_SIZE ((size_t)72 << 10)
#define LENGTH_SIZE 3

static pthread_mutex_t lock = PTHREAD_MUTEX_INITIALIZER;
static char texts[OTEL_MAX_KEYS * (MAX_KEY_LENGTH + 1)];
static size_t texts_size;
static const char *keys[OTEL_MAX_KEYS];
static int key_count; /* atomic; the keys below it never change */
static struct otel_context_header *context;

/* Lengths are padded to one size, so that each can be filled in once its field is whole. */
static uint8_t *begin_field(uint8_t **at, unsigned number)
{
    **at = (uint8_t)(number << 3 | 2);
    return *at += 1 + LENGTH_SIZE;
}

static void end_field(uint8_t *start, const uint8_t *end)
{
    const size_t length = (size_t)(end - start);
    start[-3] = (uint8_t)(length | 0x80);
    start[-2] = (uint8_t)(length >> 7 | 0x80);
    start[-1] = (uint8_t)(length >> 14);
}

static void add_text(uint8_t **at, unsigned number, const char *text)
{
    uint8_t *start = begin_field(at, number);
    *at = mempcpy(start, text, strlen(text));
    end_field(start, *at);
}

static void add_text_value(uint8_t **at, unsigned number, const char *text)
{
    uint8_t *start = begin_field(at, number);
    add_text(at, OTEL_ANY_TEXT, text);
    end_field(start, *at);
}

static uint8_t *encode(uint8_t *at, int count)
{
    uint8_t *pair = begin_field(&at, OTEL_CONTEXT_ATTRIBUTE);
    add_text(&at, OTEL_PAIR_KEY, "threadlocal.schema_version");
    add_text_value(&at, OTEL_PAIR_VALUE, "tlsdesc_v1_dev");
    end_field(pair, at);

    pair = begin_field(&at, OTEL_CONTEXT_ATTRIBUTE);
    add_text(&at, OTEL_PAIR_KEY, OTEL_KEY_MAP);
    uint8_t *value = begin_field(&at, OTEL_PAIR_VALUE), *array = begin_field(&at, OTEL_ANY_ARRAY);
    for (int i = 0; i < count; i++)
        add_text_value(&at, OTEL_ARRAY_ITEM, keys[i]);
    end_field(array, at);
    end_field(value, at);
    end_field(pair, at);
    return at;
}

/* A reader knows it by its name in the memory map, which either a memfd or prctl gives it. */
static struct otel_context_header *map_context(void)
{
    const int fd = memfd_create(OTEL_CONTEXT_NAME, MFD_CLOEXEC);
    const bool has_file = fd >= 0 && ftruncate(fd, CONTEXT_SIZE) == 0;
    struct otel_context_header *mapped =
        mmap(NULL, CONTEXT_SIZE, PROT_READ | PROT_WRITE,
             MAP_PRIVATE | (has_file ? 0 : MAP_ANONYMOUS), has_file ? fd : -1, 0);
    if (fd >= 0)
        close(fd);
    if (mapped == MAP_FAILED)
        return NULL;
    madvise(mapped, CONTEXT_SIZE, MADV_DONTFORK);
    return mapped;
}

static void publish(int count)
{
    const int saved_errno = errno;
    context = context ? context : map_context();
    if (context) {
        __atomic_store_n(&context->published_at, 0, __ATOMIC_SEQ_CST);
        __atomic_thread_fence(__ATOMIC_SEQ_CST);
        uint8_t *payload = (uint8_t *)(context + 1);
        context->payload_size = (uint32_t)(encode(payload, count) - payload);
        context->payload = (uintptr_t)payload;
        context->version = OTEL_CONTEXT_VERSION;
        memcpy(context->signature, OTEL_CONTEXT_NAME, sizeof context->signature);
        struct timespec now;
        clock_gettime(CLOCK_BOOTTIME, &now);
        __atomic_store_n(&context->published_at,
                         (uint64_t)now.tv_sec * 1000000000 + (uint64_t)now.tv_nsec,
                         __ATOMIC_SEQ_CST);
        prctl(PR_SET_VMA, PR_SET_VMA_ANON_NAME, context, CONTEXT_SIZE, OTEL_CONTEXT_NAME);
    }
    errno = saved_errno;
}

int known_key_number(const char *key)
{
    const int count = __atomic_load_n(&key_count, __ATOMIC_ACQUIRE);
    for (int i = 0; i < count; i++)
        if (keys[i][0] == key[0] && strcmp(keys[i], key) == 0)
            return i;
    return NO_KEY;
}

int key_number(const char *key)
{
    int number = known_key_number(key);
    if (number != NO_KEY || strlen(key) > MAX_KEY_LENGTH)
        return number;
    pthread_mutex_lock(&lock);
    number = known_key_number(key);
    if (number == NO_KEY && key_count < OTEL_MAX_KEYS) {
        number = key_count;
        keys[number] = memcpy(texts + texts_size, key, strlen(key) + 1);
        texts_size += strlen(key) + 1;
        publish(number + 1);
        __atomic_store_n(&key_count, number + 1, __ATOMIC_RELEASE);
    }
    pthread_mutex_unlock(&lock);
    return number;
}

static void before_fork(void)
{
    pthread_mutex_lock(&lock);
}

static void after_fork(void)
{
    pthread_mutex_unlock(&lock);
}

/* The thread that forked keeps its labels, but the mapping stays behind. */
static void in_child(void)
{
    context = NULL;
    if (key_count)
        publish(key_count);
    after_fork();
}

__attribute__((constructor)) static void watch_forks(void)
{
    pthread_atfork(before_fork, after_fork, in_child);
}
