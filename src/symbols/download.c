/*
 * libdebuginfod is loaded only on request. It brings in libcurl and a TLS library, which a recorder
 * should not have to map.
 */
#include "symbols/download.h"

#ifdef HAVE_DEBUGINFOD

#include <dlfcn.h>
#include <elfutils/debuginfod.h>
#include <errno.h>
#include <pthread.h>
#include <stdlib.h>
#include <string.h>

#include "base/memory.h"

#define LIBRARY "libdebuginfod.so.1"
#define LOAD(library, function) ((__typeof__(function) *)dlsym(library, #function))

static struct {
	pthread_mutex_t lock; /* a client serves one thread at a time */
	debuginfod_client *client;
	__typeof__(debuginfod_find_debuginfo) *find_binary, *find_debug_file;
	download_progress progress;
	const char *path;
	bool timed_out; /* the servers are not asked again, because each wait takes 90 s */
} downloads = { .lock = PTHREAD_MUTEX_INITIALIZER };

/* The library also calls this while it cleans its cache, and then passes a count of files. */
static int on_progress(debuginfod_client *client, long done, long total)
{
	(void)client;
	if (downloads.progress)
		downloads.progress(downloads.path, total > 0 && done > 0 ? (uint64_t)done : 0,
				   total > 0 ? (uint64_t)total : 0);
	return 0;
}

bool download_enable(download_progress progress, struct error *err)
{
	const char *urls = getenv(DEBUGINFOD_URLS_ENV_VAR);
	void *library;

	downloads.progress = progress;
	if (downloads.client)
		return true;
	if (!urls || !urls[strspn(urls, " ")]) {
		error_set_usage(err, "no debuginfod server is named");
		return fail_remedy(err, "set DEBUGINFOD_URLS to the URL of one");
	}
	library = dlopen(LIBRARY, RTLD_NOW);
	if (!library) {
		error_set(err, "cannot load %s", dlerror());
		return fail_remedy(err, "install libdebuginfod (in Debian, libdebuginfod1)");
	}
	downloads.find_binary = LOAD(library, debuginfod_find_executable);
	downloads.find_debug_file = LOAD(library, debuginfod_find_debuginfo);
	downloads.client = LOAD(library, debuginfod_begin)();
	if (!downloads.client)
		return fail(err, "libdebuginfod could not start");
	LOAD(library, debuginfod_set_progressfn)(downloads.client, on_progress);
	return true;
}

int download_file(enum download_kind kind, const struct build_id *id, const char *path,
		  char **trouble)
{
	const char *what = kind == DOWNLOAD_BINARY ? "it"
			   : kind == DOWNLOAD_DEBUG_FILE
				   ? "its debug file"
				   : "the DWARF that it shares with other files";
	int fd = -ETIME;

	if (!downloads.client || id->size < 2)
		return -1;
	pthread_mutex_lock(&downloads.lock);
	downloads.path = path;
	if (!downloads.timed_out)
		fd = (kind == DOWNLOAD_BINARY ? downloads.find_binary : downloads.find_debug_file)(
			downloads.client, id->bytes, id->size, NULL);
	downloads.timed_out = fd == -ETIME;
	if (downloads.progress)
		downloads.progress(NULL, 0, 0);
	pthread_mutex_unlock(&downloads.lock);
	if (fd >= 0)
		return fd;
	free(*trouble);
	*trouble = fd == -ENOENT
			   ? must_format("no debuginfod server has %s", what)
			   : must_format("debuginfod could not fetch %s: %s", what, strerror(-fd));
	return -1;
}

#else

bool download_enable(download_progress progress, struct error *err)
{
	(void)progress;
	error_set(err, "this auxtop was built without libdebuginfod");
	return fail_remedy(err, "install libdebuginfod-dev and build it again");
}

/* NOLINTNEXTLINE(readability-non-const-parameter): the other version writes to it. */
int download_file(enum download_kind kind, const struct build_id *id, const char *path,
		  char **trouble)
{
	(void)kind, (void)id, (void)path, (void)trouble;
	return -1;
}

#endif
