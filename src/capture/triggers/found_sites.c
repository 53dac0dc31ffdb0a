#include "capture/triggers/found_sites.h"

#include <fcntl.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>

#include "base/clock.h"
#include "base/file.h"
#include "base/memory.h"
#include "base/numbers.h"
#include "base/text.h"

#define MIN_RETRY_NS (2 * NS_PER_MS)
#define REVIEW_INTERVAL_NS NS_PER_S

enum {
	MAX_SITES = 64,
	REST_FACTOR = 20, /* reviews take at most one part in this many of the thread's time */
};

bool found_add(struct found_sites *found, const struct mapping_record *mapping, int fd,
	       uint64_t offset)
{
	struct found_site site = { mapping->inode, offset, .fd = -1 };
	struct stat status = { 0 }, known;

	(void)fstat(fd, &status);
	site.modified = status.st_mtim;
	if (!mapping->pid)
		site.inode = status.st_ino;
	found->absent &= !mapping->pid;
	found->was_present |= mapping->pid != 0;
	for (size_t i = 0; i < found->count; i++)
		if (found->all[i].inode == site.inode && found->all[i].offset == offset &&
		    (!site.inode ||
		     (fstat(found->all[i].fd, &known) == 0 && known.st_dev == status.st_dev)))
			return false;
	/* Only breakpoints get this far, in a target that keeps running new builds. */
	if (found->count == MAX_SITES) {
		file_close(&found->all[0].fd);
		memmove(found->all, found->all + 1, --found->count * sizeof(site));
	}
	site.fd = fcntl(fd, F_DUPFD_CLOEXEC, 0);
	text_copy(site.name, sizeof(site.name), basename(mapping->path));
	*ARRAY_ADD(found->all, found->count) = site;
	return true;
}

void found_reset(struct found_sites *found)
{
	for (size_t i = 0; i < found->count; i++)
		file_close(&found->all[i].fd);
	free(found->all);
	*found = (struct found_sites){ .was_present = found->was_present,
				       .saw_untrusted = found->saw_untrusted,
				       .announced_ifunc = found->announced_ifunc };
}

void found_reason(const struct found_sites *found, const char *name, char reason[LONGEST_REASON])
{
	if (found->unbound && !found->has_ifunc)
		text_format(
			reason, LONGEST_REASON,
			"%s is an indirect function (IFUNC) whose code the loader has not chosen "
			"yet; the trigger waits for that, and misses the first call unless the "
			"target is started with LD_BIND_NOW=1",
			name);
	else if (!found->count)
		text_copy(reason, LONGEST_REASON, found->waiting);
	else if (found->absent && found->was_present)
		text_format(reason, LONGEST_REASON,
			    "the target no longer runs %s, because it unloaded it or ran another "
			    "program; the trigger waits for %s to be loaded again",
			    found->all[found->count - 1].name, name);
	else if (found->absent)
		text_format(reason, LONGEST_REASON,
			    "the target has not loaded this %s, so the trigger cannot fire yet",
			    found->all[0].name);
	else
		text_copy(reason, LONGEST_REASON,
			  found->obstacle.cause[0] ? found->obstacle.cause : found->note);
}

bool found_is_stale(const struct found_sites *found)
{
	struct stat status;

	for (size_t i = 0; i < found->count; i++)
		if (fstat(found->all[i].fd, &status) == 0 &&
		    memcmp(&status.st_mtim, &found->all[i].modified, sizeof(status.st_mtim)) != 0)
			return true;
	return false;
}

bool found_refuse_copy(const struct mapping_record *mapping, struct error *err)
{
	error_set(err,
		  "pid %d runs a copy of %s in anonymous memory or huge pages, which a uprobe on "
		  "the file cannot reach",
		  mapping->pid, basename(mapping->path));
	return fail_remedy(
		err, "give --probe breakpoint; if they do not fit, use call: or fewer triggers");
}

static bool has_site(const struct found_sites *found, const struct mapping_record *mapping)
{
	for (size_t i = 0; i < found->count; i++)
		if (found->all[i].inode == mapping->inode &&
		    found->all[i].offset - mapping->offset < mapping->size)
			return true;
	return false;
}

bool found_check(struct found_sites *found, const struct ids *pids, bool uprobes, struct error *err)
{
	bool present = false, readable = false, ok = true;

	for (size_t i = 0; found->count && !present && i < pids->count; i++) {
		struct code_map map = code_map_read(pids->ids[i]);

		for (size_t k = 0; k < map.count; k++) {
			if (!has_site(found, &map.all[k]))
				continue;
			if (uprobes && mapping_is_copy(&map.all[k]))
				ok = found_refuse_copy(&map.all[k], err);
			else
				present = true;
		}
		readable |= map.count > 0;
		code_map_free(&map);
	}
	if (readable)
		found->absent = !present;
	found->was_present |= present;
	return ok || present;
}

void found_mapping_added(struct found_sites *found, const struct mapping_record *mapping)
{
	if (has_site(found, mapping)) {
		found->absent = false;
		found->was_present = true;
	}
	found->since_ns = clock_monotonic_ns();
	found->has_new_code |= found->skipped_version;
	if (found->has_new_code || found->unbound)
		found->due_ns = 0;
}

/* An IFUNC is usually bound soon after a file is mapped, so the retries slow down from then on. */
void found_schedule(struct found_sites *found, uint64_t start_ns)
{
	uint64_t now_ns = clock_monotonic_ns(), wait_ns = REVIEW_INTERVAL_NS;

	if (!found->since_ns)
		found->since_ns = now_ns;
	if (found->unbound)
		wait_ns = min_u64(wait_ns, max_u64(MIN_RETRY_NS, (now_ns - found->since_ns) / 4));
	found->due_ns = now_ns + wait_ns;
	found->rest_ns = now_ns + (now_ns - start_ns) * REST_FACTOR;
}

uint64_t found_due_ns(const struct found_sites *found)
{
	return max_u64(found->due_ns, found->rest_ns);
}
