/* Computes the XXH128 checksum of an extent. */
#include "base/digest.h"

#include <errno.h>
#include <inttypes.h>
#include <xxhash.h>

#include "base/file.h"
#include "base/text.h"

struct hasher {
	XXH3_state_t *state;
	int fd; /* -1 to hash only */
};

static bool copy_block(void *context, const void *bytes, size_t size, struct error *err)
{
	const struct hasher *hasher = context;

	XXH3_128bits_update(hasher->state, bytes, size);
	return hasher->fd < 0 || file_write_all(hasher->fd, bytes, size) ||
	       fail_errno(err, errno, "cannot write its copy");
}

bool digest_copy(const struct extent *extent, int fd, struct digest *digest, struct error *err)
{
	struct hasher hasher = { XXH3_createState(), fd };
	XXH128_hash_t hash;
	bool done;

	if (!hasher.state)
		return fail_errno(err, ENOMEM, "cannot compute a checksum");
	XXH3_128bits_reset(hasher.state);
	done = extent_stream(extent, copy_block, &hasher, err);
	hash = XXH3_128bits_digest(hasher.state);
	text_format(digest->text, sizeof(digest->text), "%016" PRIx64 "%016" PRIx64, hash.high64,
		    hash.low64);
	XXH3_freeState(hasher.state);
	return done;
}

bool digest_of(const struct extent *extent, struct digest *digest, struct error *err)
{
	return digest_copy(extent, -1, digest, err);
}
