/* Appends data to an unlinked temporary file. */
#include "base/spool.h"

#include <errno.h>
#include <fcntl.h>
#include <stdlib.h>
#include <unistd.h>

#include "base/file.h"
#include "base/memory.h"

enum {
	READ_BYTES = 256 << 10
};

/* /tmp is the last choice, because it is often a tmpfs and so uses memory. */
static const char *temporary_folder(void)
{
	const char *chosen = getenv("TMPDIR");

	if (chosen && chosen[0])
		return chosen;
	return access("/var/tmp", W_OK) == 0 ? "/var/tmp" : "/tmp";
}

static bool fail_to_write(struct error *err)
{
	error_set_errno(err, errno, "cannot write a temporary file in %s", temporary_folder());
	return fail_remedy(err, "set TMPDIR to a folder with room for a copy of the input");
}

static bool create(struct spool *spool, struct error *err)
{
	char *path = must_format("%s/auxtop-XXXXXX", temporary_folder());

	spool->fd = mkostemp(path, O_CLOEXEC);
	if (spool->fd < 0) {
		fail_to_write(err);
	} else {
		unlink(path);
		spool->all = extent_adopt_file(spool->fd, 0);
	}
	free(path);
	return spool->fd >= 0;
}

bool spool_add(struct spool *spool, const void *bytes, size_t size, struct error *err)
{
	if (!spool->all.origin && !create(spool, err))
		return false;
	if (!file_write_all(spool->fd, bytes, size))
		return fail_to_write(err);
	spool->all.size += size;
	return true;
}

bool spool_add_stream(struct spool *spool, int fd, struct error *err)
{
	uint8_t *block = must_realloc(NULL, READ_BYTES, 1);
	ssize_t got;

	do {
		got = TEMP_FAILURE_RETRY(read(fd, block, READ_BYTES));
		if (got < 0)
			error_set_errno(err, errno, "cannot read it");
	} while (got > 0 && spool_add(spool, block, (size_t)got, err));
	free(block);
	return got == 0;
}
