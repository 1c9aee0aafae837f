/* The fuzz targets. Each must survive any bytes. */
#pragma once

#include "format/base/cursor.h"

void fuzz_recording(struct cursor input);
void fuzz_packed(struct cursor input);
void fuzz_file(struct cursor input);
void fuzz_perf_map(struct cursor input);
void fuzz_jitdump(struct cursor input);
void fuzz_go_table(struct cursor input);
void fuzz_expression(struct cursor input);
void fuzz_elf(struct cursor input);
void fuzz_interpreter(struct cursor input);
void fuzz_python_tasks(struct cursor input);
void fuzz_goroutines(struct cursor input);
void fuzz_hotspot(struct cursor input);
void fuzz_v8(struct cursor input);
void fuzz_php(struct cursor input);
void fuzz_heap_channel(struct cursor input);
void fuzz_texts(struct cursor input);

/* Reads all of a text, so that a sanitizer checks it. */
static inline void touch_text(const char *text)
{
    const volatile size_t length = strlen(text);
    (void)length;
}
