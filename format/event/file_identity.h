/*
 * What a binary is known by. A build ID is not enough: a build may be given a fixed one, patchelf
 * keeps it, and GNU ld leaves the symbol table out of it. So there are digests of the parts that
 * frames and names come from. Stripping removes some of those parts, and changes none.
 */
#pragma once

#include "format/base/buf.h"
#include "format/base/cursor.h"
#include "format/event/build_id.h"

/* The numbers are part of the file format. */
enum digest_kind {
    DIGEST_CODE,
    DIGEST_SYMBOLS,
    DIGEST_DWARF,
    DIGEST_DEBUG_LINK,
    DIGEST_COUNT,
};

/* Each is 0 if the file lacks that part. All are if the recorder took none. */
struct digests {
    uint32_t of[DIGEST_COUNT];
};

/* All zero: unknown. */
struct file_identity {
    struct build_id build_id;
    uint64_t size;
    uint64_t mtime;
    struct digests digests;
    uint64_t archive_offset; /* where it starts in a larger file, or 0 */
    uint32_t stamp;          /* of the inode and its last change, so no copy has the same */
};

/* In the path of a binary inside an archive, this stands between the archive's path and its name.
 */
#define ARCHIVE_SEPARATOR "!/"

static inline bool digests_are_known(const struct digests *digests)
{
    return digests->of[DIGEST_CODE] != 0;
}

bool digests_equal(const struct digests *a, const struct digests *b);

/* Whether a part that both have differs, which shows that they are of different builds. */
bool digests_conflict(const struct digests *a, const struct digests *b);

void digests_encode(const struct digests *digests, struct buf *out);
struct digests digests_decode(struct cursor *in);

/* Equal for the identities of one file at one time, or of exact copies that kept its time. */
uint64_t file_identity_hash(const struct file_identity *identity);
