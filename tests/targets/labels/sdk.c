/* Publishes a thread context as an OpenTelemetry SDK does, by hand and without libsprof. */
#include <stdint.h>
#include <string.h>
#include <sys/mman.h>
#include <time.h>
#include <unistd.h>

__thread const void *volatile otel_thread_ctx_v1;

void serve(void);

static const char payload[] = "\x0a\x00\x12\x37\x0a\x1d"
                              "threadlocal.attribute_key_map"
                              "\x12\x16\x2a\x14\x0a\x04\x0a\x02"
                              "id"
                              "\x0a\x0c\x0a\x0a"
                              "http.route";

/* The second value of key 1 replaces the first, and the last attribute is cut short. */
static const struct {
    uint8_t ids[24], valid, flags;
    uint16_t size;
    char attributes[16];
} record = {{1}, 1, 0, 16, "\1\4/old\1\5/cart\0\7x"};

void serve(void)
{
    const int fd = memfd_create("OTEL_CTX", 0);
    if (ftruncate(fd, 4096))
        return;
    uint64_t *context = mmap(NULL, 4096, PROT_READ | PROT_WRITE, MAP_PRIVATE, fd, 0);
    context[1] = 2 | (uint64_t)(sizeof payload - 1) << 32;
    context[2] = 1;
    context[3] = (uintptr_t)payload;
    memcpy(context, (const char[8]){"OTEL_CTX"}, 8);
    otel_thread_ctx_v1 = &record;
    while (clock() < CLOCKS_PER_SEC / 3)
        for (volatile int i = 0; i < 100000; i++)
            continue;
}
