/* Identifies the files that targets map, while they can still be reached. Any thread may call. */
#pragma once

#include "record/proc/file_versions.h"

struct binaries;
struct address_spaces;

struct binaries *binaries_create(void);
void binaries_destroy(struct binaries *binaries);

/*
 * Completes an EVENT_MAP as the kernel gave it: fills in its identity, and puts its path in the
 * form that recordings use. The new path is for passing on: it outlasts one sweep, but not two. For
 * a binary in an archive, the path, identity and file offset become the binary's own.
 */
void binaries_identify(struct binaries *binaries, struct event *mapping);

/* A descriptor of an identified file, opened while it was mapped, or -1. The caller closes it. */
int binaries_take_file(struct binaries *binaries, const struct file_identity *identity);

/* The same as an ELF file, or NULL. It stays there to be taken. */
struct elf_file *binaries_open(struct binaries *binaries, const struct file_identity *identity);

/* The same for a mapping of the thread's, whose file is sought again if it has been taken. */
struct elf_file *binaries_open_mapped(struct binaries *binaries, uint32_t tid,
                                      const struct map_event *map);

/* Empty unless the binary has been identified. */
struct binary_layout binaries_layout(struct binaries *binaries,
                                     const struct file_identity *identity);

/* Whether it has read an ELF file whose identity has this hash, and not forgotten it. */
bool binaries_know(struct binaries *binaries, uint64_t identity_hash);

/* How much there is that a sweep might free. */
size_t binaries_size(struct binaries *binaries);

/* Forgets the files that none of these processes maps, unless they are new or held open. */
void binaries_sweep(struct binaries *binaries, const struct address_spaces *spaces);
