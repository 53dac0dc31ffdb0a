/* Reads tracepoint IDs and formats from tracefs. */
#include "capture/plan/tracepoint.h"

#include <fcntl.h>
#include <limits.h>
#include <linux/mount.h>
#include <pthread.h>
#include <string.h>
#include <sys/syscall.h>
#include <traceevent/event-parse.h>
#include <unistd.h>

#include "base/file.h"
#include "base/text.h"
#include "capture/system/kernel.h"

static char own_folder[48];

/*
 * The mount is attached to no folder, so no other process sees it, and it ends with auxtop. It is
 * made once, and needs root. glibc has had wrappers for these calls only since 2.36.
 */
static void mount_own_tracefs(void)
{
	int context = (int)syscall(SYS_fsopen, "tracefs", FSOPEN_CLOEXEC), root = -1;

	if (context >= 0 && !syscall(SYS_fsconfig, context, FSCONFIG_CMD_CREATE, NULL, NULL, 0))
		root = (int)syscall(SYS_fsmount, context, FSMOUNT_CLOEXEC, MOUNT_ATTR_RDONLY);
	file_close(&context);
	if (root >= 0)
		text_format(own_folder, sizeof(own_folder), "/proc/self/fd/%d/events", root);
}

static const char *events_folder(void)
{
	static pthread_once_t once = PTHREAD_ONCE_INIT;

	if (file_exists("/sys/kernel/tracing/events"))
		return "/sys/kernel/tracing/events";
	if (file_exists("/sys/kernel/debug/tracing/events"))
		return "/sys/kernel/debug/tracing/events";
	pthread_once(&once, mount_own_tracefs);
	return own_folder[0] && file_exists("%s", own_folder) ? own_folder : NULL;
}

static bool refuse(const char *folder, const char *group, const char *name, struct error *err)
{
	struct names names = file_list("%s/%s", folder, group);
	struct near_name near = { .word = name };

	for (size_t i = 0; i < names.count; i++)
		near_name_offer(&near, names.names[i]);
	names_free(&names);
	error_set_usage(err, "there is no tracepoint '%s:%s'", group, name);
	if (near.best[0])
		return fail_remedy(err, "did you mean '%s:%s'?", group, near.best);
	if (folder == own_folder)
		return fail_remedy(err, "'perf list tracepoint' lists them");
	return fail_remedy(err, "%s lists them", folder);
}

bool tracepoint_find(struct event *event, const char *group, const char *name, struct error *err)
{
	const char *folder = events_folder();
	uint64_t id;

	if (!folder) {
		error_set(err,
			  "tracefs, which lists the tracepoints, is not mounted or not readable");
		return fail_remedy(err,
				   "run as root, after: mount -t tracefs none /sys/kernel/tracing");
	}
	if (!file_read_number(&id, 10, "%s/%s/%s/id", folder, group, name))
		return refuse(folder, group, name, err);
	text_format(event->tracepoint, sizeof(event->tracepoint), "%s/%s", group, name);
	event->attr.attr.type = PERF_TYPE_TRACEPOINT;
	event->attr.attr.config = id;
	event->attr.attr.sample_type |= PERF_SAMPLE_RAW;
	return true;
}

/* Appends the size of a tracefs file, followed by its contents. */
static void add_file(struct bytes *out, const char *name, const char *suffix)
{
	char path[PATH_MAX], block[4096];
	size_t start = out->size;
	uint64_t size;
	ssize_t got;
	int fd;

	text_format(path, sizeof(path), "%s/%s%s", events_folder(), name, suffix);
	fd = open(path, O_RDONLY | O_CLOEXEC);
	bytes_add_u64(out, 0);
	while (fd >= 0 && (got = read(fd, block, sizeof(block))) > 0)
		bytes_add(out, block, (size_t)got);
	file_close(&fd);
	size = out->size - start - sizeof(size);
	memcpy(out->data + start, &size, sizeof(size));
}

bool tracepoint_field_offset(const struct event *event, const char *field, uint32_t *offset,
			     struct error *err)
{
	struct tep_handle *tep = tep_alloc();
	const struct tep_format_field *found = NULL;
	struct tep_event *format = NULL;
	struct bytes file = { 0 };

	add_file(&file, event->tracepoint, "/format");
	if (tep)
		tep_parse_format(tep, &format, (const char *)file.data + sizeof(uint64_t),
				 file.size - sizeof(uint64_t), "auxtop");
	if (format)
		found = tep_find_any_field(format, field);
	if (found)
		*offset = (uint32_t)found->offset;
	else
		error_set(err, "the tracepoint %s has no field '%s'", event->tracepoint, field);
	tep_free(tep);
	bytes_free(&file);
	return found || fail_remedy(err, "this kernel is not supported; please report it");
}

struct extent tracepoint_formats(const struct event *events, size_t count)
{
	static const char *const headers[] = { "header_page", "header_event" };
	/* The magic, the version, little-endian, and the size of a long. */
	static const char start[] = "\027\010Dtracing0.6\0\0\010";
	struct bytes out = { 0 };
	uint32_t tracepoints = 0;

	for (size_t i = 0; i < count; i++)
		tracepoints += events[i].tracepoint[0] != '\0';
	if (!tracepoints || !events_folder())
		return (struct extent){ 0 };
	bytes_add(&out, start, sizeof(start) - 1);
	bytes_add_u32(&out, (uint32_t)kernel_page_size());
	for (size_t i = 0; i < 2; i++) {
		bytes_add_padded(&out, headers[i], 1);
		add_file(&out, headers[i], "");
	}
	bytes_add_u32(&out, 0); /* ftrace's own formats */
	bytes_add_u32(&out, tracepoints);
	for (size_t i = 0; i < count; i++) {
		if (!events[i].tracepoint[0])
			continue;
		bytes_add(&out, events[i].tracepoint, strcspn(events[i].tracepoint, "/"));
		bytes_add_zeros(&out, 1);
		bytes_add_u32(&out, 1);
		add_file(&out, events[i].tracepoint, "/format");
	}
	bytes_add_zeros(&out, 4 + 4 + 8); /* no kallsyms, printk formats or command lines */
	return extent_adopt(out.data, out.size);
}
