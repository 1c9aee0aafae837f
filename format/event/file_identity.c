#include "format/event/file_identity.h"

#include "format/base/strtab.h"

bool digests_equal(const struct digests *a, const struct digests *b)
{
    return memcmp(a->of, b->of, sizeof a->of) == 0;
}

bool digests_conflict(const struct digests *a, const struct digests *b)
{
    for (size_t i = 0; i < DIGEST_COUNT; i++)
        if (a->of[i] && b->of[i] && a->of[i] != b->of[i])
            return true;
    return false;
}

void digests_encode(const struct digests *digests, struct buf *out)
{
    buf_add_varint(out, DIGEST_COUNT);
    for (size_t i = 0; i < DIGEST_COUNT; i++)
        buf_add_varint(out, digests->of[i]);
}

struct digests digests_decode(struct cursor *in)
{
    struct digests digests = {0};
    const uint64_t count = cursor_varint_up_to(in, in->left);
    for (uint64_t i = 0; i < count; i++) {
        const uint32_t digest = cursor_varint32(in);
        if (i < DIGEST_COUNT)
            digests.of[i] = digest;
    }
    return digests;
}

uint64_t file_identity_hash(const struct file_identity *identity)
{
    const uint64_t fields[] = {hash_bytes(identity->build_id.bytes, identity->build_id.size),
                               hash_bytes(identity->digests.of, sizeof identity->digests.of),
                               identity->size, identity->mtime, identity->archive_offset};
    return hash_bytes(fields, sizeof fields);
}
