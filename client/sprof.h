/* libsprof: lets a program label its work, and profile itself. See libsprof(3). */
#ifndef SPROF_H
#define SPROF_H

#ifdef __cplusplus
extern "C" {
#endif

#pragma GCC visibility push(default)

/* Sets a label of the calling thread. A NULL value removes it. Both texts are copied. */
void sprof_label(const char *key, const char *value);

/* What happens from a pause to the next resume is left out of the recording. */
void sprof_pause(void);
void sprof_resume(void);

/*
 * Records this process into `path`, and returns once sampling has begun. `options` are those of
 * `sprof record` and end in NULL, or it is NULL. If the first is "agent", they are that command's.
 * Returns 0 or -errno.
 */
int sprof_start(const char *path, const char *const *options);

/* Returns 0 once the file is complete, or -errno. */
int sprof_stop(void);

/* What sprof said during the last of those two calls, or "". Valid until the next one. */
const char *sprof_message(void);

#pragma GCC visibility pop

#ifdef __cplusplus
}
#endif

#endif
