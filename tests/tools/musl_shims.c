/* What Debian's static libraries ask of glibc beyond musl, so that a build for musl can be run. */
#include <stdarg.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#define UNUSED __attribute__((unused))
#define AS(name) __asm__("__" #name "_chk")

#define PRINT(call)                                                                                \
    va_list arguments;                                                                             \
    va_start(arguments, format);                                                                   \
    const int length = call;                                                                       \
    va_end(arguments);                                                                             \
    return length

int to_file(FILE *file, int level, const char *format, ...) AS(fprintf);
int list_to_file(FILE *file, int level, const char *format, va_list arguments) AS(vfprintf);
int to_text(char *text, int level, size_t room, const char *format, ...) AS(sprintf);
int to_sized(char *text, size_t size, int level, size_t room, const char *format, ...) AS(snprintf);
int list_to_sized(char *text, size_t size, int level, size_t room, const char *format,
                  va_list arguments) AS(vsnprintf);
void *copy_bytes(void *to, const void *from, size_t size, size_t room) AS(memcpy);
char *copy_to_end(char *to, const char *from, size_t room) AS(stpcpy);
char *copy_text(char *to, const char *from, size_t room) AS(strcpy);
char *append_text(char *to, const char *from, size_t room) AS(strcat);
void error(int status, int code, const char *format, ...);

int to_file(FILE *file, int level UNUSED, const char *format, ...)
{
    PRINT(vfprintf(file, format, arguments));
}

int list_to_file(FILE *file, int level UNUSED, const char *format, va_list arguments)
{
    return vfprintf(file, format, arguments);
}

int to_text(char *text, int level UNUSED, size_t room UNUSED, const char *format, ...)
{
    PRINT(vsprintf(text, format, arguments));
}

int to_sized(char *text, size_t size, int level UNUSED, size_t room UNUSED, const char *format, ...)
{
    PRINT(vsnprintf(text, size, format, arguments));
}

int list_to_sized(char *text, size_t size, int level UNUSED, size_t room UNUSED, const char *format,
                  va_list arguments)
{
    return vsnprintf(text, size, format, arguments);
}

void *copy_bytes(void *to, const void *from, size_t size, size_t room UNUSED)
{
    return memcpy(to, from, size);
}

char *copy_to_end(char *to, const char *from, size_t room UNUSED)
{
    return stpcpy(to, from);
}

char *copy_text(char *to, const char *from, size_t room UNUSED)
{
    stpcpy(to, from);
    return to;
}

char *append_text(char *to, const char *from, size_t room UNUSED)
{
    stpcpy(to + strlen(to), from);
    return to;
}

void error(int status UNUSED, int code UNUSED, const char *format, ...)
{
    fprintf(stderr, "%s\n", format);
    abort();
}
