#include "capture/triggers/site_search.h"

#include <limits.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>

#include "base/clock.h"
#include "base/file.h"
#include "base/numbers.h"
#include "capture/system/object_files.h"
#include "capture/triggers/missing_function.h"
#include "capture/triggers/program_search.h"

enum {
	MAX_SEEN = 65536
};

#define DELETED " (deleted)"

static bool was_at(const char *mapped_path, const char *path)
{
	return text_starts(mapped_path, path) && !strcmp(mapped_path + strlen(path), DELETED);
}

/* A program that was started through a link has the link's name, but its mapping has not. */
static bool is_program_named(const struct mapping_record *mapping, const char *wanted)
{
	char name[PROC_NAME_SIZE], path[32];
	struct stat program;

	/* The mapping may be from before an exec, and so of another program than the name is. */
	text_format(path, sizeof(path), "/proc/%d/exe", mapping->pid);
	return proc_name(mapping->pid, name) && !strncmp(name, wanted, sizeof(name) - 1) &&
	       stat(path, &program) == 0 && program.st_ino == mapping->inode;
}

/* "libfoo", "libfoo.so", "libfoo.so.1" and the full path all match libfoo.so.1.2. */
static bool is_object(const struct sites *sites, const struct mapping_record *mapping)
{
	const char *wanted = sites->spec->place, *name = basename(mapping->path);
	char resolved[PATH_MAX];
	struct stat status;

	if (!mapping_is_code_file(mapping))
		return false;
	/* An address means something else in every other file, so the whole name must match. */
	if (sites->spec->address && !strchr(wanted, '/'))
		return !strcmp(name, wanted) || was_at(name, wanted);
	if (!strchr(wanted, '/'))
		return !*wanted || is_program_named(mapping, wanted) ||
		       (text_starts(name, wanted) && strchr(".- ", name[strlen(wanted)]));
	/* After an upgrade, the target still runs the file that used to have that path. */
	if (strstr(name, DELETED) && realpath(wanted, resolved) && was_at(mapping->path, resolved))
		return true;
	return !strcmp(wanted, mapping->path) || was_at(mapping->path, wanted) ||
	       (stat(wanted, &status) == 0 && status.st_ino == mapping->inode &&
		(status.st_dev == mapping->device || !strcmp(name, basename(wanted))));
}

/* Returns true the first time that a file is seen, and sets *KEY to its key in sites->seen. */
static bool mark_seen(struct sites *sites, int fd, uint64_t *key)
{
	struct stat status;

	if (fstat(fd, &status) != 0)
		return false;
	if (sites->seen.count >= MAX_SEEN && !sites->count)
		map_free(&sites->seen, NULL);
	*key = status.st_ino ^ status.st_dev << 40 ^ (uint64_t)status.st_mtim.tv_nsec << 20;
	return sites->seen.count < MAX_SEEN && !map_put(&sites->seen, *key, sites);
}

/* Takes ownership of FD, which may be -1. AGAIN searches even a mapping that has breakpoints. */
static bool search_file(struct sites *sites, const struct mapping_record *mapping, int fd,
			bool again, struct error *err)
{
	struct program program;
	size_t earlier_matches = sites->name_matches;
	bool uprobes = sites->context->uprobes, ok = true, unfinished = false;
	uint64_t key = 0;

	/* A uprobe misses a copy of the file, so a copy is searched even if the file has been. */
	if (fd < 0 || (!mark_seen(sites, fd, &key) && !mapping_is_copy(mapping))) {
		file_close(&fd);
		return true;
	}
	if (!uprobes && !again &&
	    breakpoints_cover(sites->context->probes, sites->trigger, sites->role, mapping)) {
		map_remove(&sites->seen, key);
		file_close(&fd);
		return true;
	}
	if (object_file_open_program(&program, mapping, fd))
		ok = sites_search_program(sites, &(struct mapped_program){ &program, mapping },
					  &unfinished, err);
	program_close(&program);
	/* Breakpoints apply to one process, so each mapping of this file needs its own. */
	if (unfinished || (!uprobes && sites->name_matches != earlier_matches))
		map_remove(&sites->seen, key);
	return ok;
}

static bool search_processes(struct sites *sites, const struct ids *pids, bool again,
			     struct error *err)
{
	bool ok = true;

	for (size_t i = 0; ok && i < pids->count; i++) {
		struct code_map map = code_map_read(pids->ids[i]);

		for (size_t k = 0; ok && k < map.count; k++)
			ok = !is_object(sites, &map.all[k]) ||
			     search_file(sites, &map.all[k], object_file_open(&map.all[k]), again,
					 err);
		code_map_free(&map);
	}
	return ok;
}

static void examine_processes(const struct sites *sites, const struct ids *pids,
			      struct missing_function *missing)
{
	for (size_t i = 0; i < pids->count; i++) {
		struct code_map map = code_map_read(pids->ids[i]);

		for (size_t k = 0; k < map.count; k++)
			if (is_object(sites, &map.all[k]))
				missing_examine(missing, &map.all[k]);
		code_map_free(&map);
	}
}

/*
 * Returns true, and records the reason, if the function may still be loaded. Otherwise it fails.
 * IS_FIRST is false once the recording runs, when a near name in a new file proves nothing.
 */
static bool report_missing(struct sites *sites, struct missing_function *missing, bool is_first,
			   struct error *err)
{
	const struct trigger_spec *spec = sites->spec;
	bool named = spec->place[0], is_absent = named && !sites->saw_object && !missing->strongest;
	bool may_come;

	error_set(err, "%s has no ", named ? spec->place : "the target");
	if (spec->provider[0])
		text_append(err->cause, sizeof(err->cause), "USDT probe '%s:%s'", spec->provider,
			    spec->name);
	else
		text_append(err->cause, sizeof(err->cause), "function '%s'", spec->name);
	may_come = missing_explain(missing, !named && is_first, err);
	if (is_absent) {
		text_format(sites->found.waiting, sizeof(sites->found.waiting),
			    "%s is not loaded yet; the trigger waits for it", spec->place);
		return missing_check_object(spec, err);
	}
	/* Any program may yet join a cgroup. */
	sites->may_load_more |= sites->context->members->target->cgroup != NULL;
	if (!named && (!is_first || (may_come && sites->may_load_more && !sites->near.best[0]))) {
		text_format(sites->found.waiting, sizeof(sites->found.waiting),
			    "%s. The trigger waits in case more code is loaded; %s", err->cause,
			    err->remedy);
		return true;
	}
	if (may_come && sites->near.best[0] && !missing->in_kernel)
		error_set_remedy(err, "did you mean '%s'? If not, %s", sites->near.best,
				 err->remedy);
	if (may_come && !named)
		text_append(err->remedy, sizeof(err->remedy),
			    " (for a library that is loaded later, add @LIBRARY)");
	return false;
}

/* Fails if the only function of that name is an IFUNC that cannot be probed. */
static bool check_obstacle(const struct sites *sites, struct error *err)
{
	if (sites->count || sites->found.unbound || !sites->found.obstacle.cause[0])
		return true;
	*err = sites->found.obstacle;
	return false;
}

static bool arm_point(struct sites *sites, const struct ids *pids, struct error *err)
{
	struct missing_function missing = { .spec = sites->spec };
	const char *path = sites->spec->place;
	const struct mapping_record unmapped = { .path = path };

	if (!search_processes(sites, pids, false, err))
		return false;
	if (!sites->saw_object && sites->context->may_use_uprobes && strchr(path, '/') &&
	    file_exists("%s", path)) {
		sites->needs_uprobes = true;
		return fail(err, "%s is not loaded yet, and breakpoints would miss the first calls",
			    path);
	}
	/* A uprobe can be placed before the file is mapped, which catches even the first call. */
	if (!sites->saw_object && sites->context->uprobes && strchr(path, '/')) {
		if (!search_file(sites, &unmapped, open_regular_file(path, 0, &(struct stat){ 0 }),
				 false, err))
			return false;
		sites->found.absent = sites->count;
		if (sites->saw_object && !sites->name_matches)
			missing_examine(&missing, &unmapped);
	}
	if (!check_obstacle(sites, err))
		return false;
	if (sites->count || sites->found.unbound)
		return true;
	examine_processes(sites, pids, &missing);
	return report_missing(sites, &missing, !sites->found.was_present, err);
}

/* CMD may be a script around the real program, but a -p process only runs helpers. */
static bool is_helper(const struct sites *sites, int32_t pid)
{
	const struct target *target = sites->context->members->target;

	for (size_t i = 0; i < target->pid_count; i++)
		if (target->pids[i] == pid)
			return false;
	return target->pid_count > 0;
}

static bool scan_for_point(struct sites *sites, const struct mapping_record *mapping,
			   struct error *err)
{
	struct missing_function missing = { .spec = sites->spec };
	size_t files = sites->seen.count;

	if (is_object(sites, mapping) &&
	    (!search_file(sites, mapping, object_file_open(mapping), false, err) ||
	     !check_obstacle(sites, err)))
		return false;
	found_mapping_added(&sites->found, mapping);
	/* Only a new program or the named file can change the reason for the wait. */
	if (sites->count || sites->found.unbound || sites->seen.count <= files ||
	    (!sites->spec->place[0] &&
	     (is_library_path(mapping->path) || is_helper(sites, mapping->pid))))
		return true;
	missing_examine(&missing, mapping);
	if (!sites->spec->place[0] && !missing.strongest) {
		map_free(&missing.examined, NULL);
		return true;
	}
	return report_missing(sites, &missing, false, err);
}

static bool review_point(struct sites *sites, const struct ids *pids, struct error *err)
{
	struct found_sites *found = &sites->found;
	uint64_t start_ns = clock_monotonic_ns();
	bool ok = true;

	if (found->unbound || found->has_new_code) {
		found->unbound = found->has_new_code = false;
		ok = search_processes(sites, pids, true, err) && check_obstacle(sites, err);
	}
	ok = ok && found_check(found, pids, sites->context->uprobes, err);
	found_schedule(found, start_ns);
	return ok;
}

/* Passes on a failure of the second point, which ends the search. */
static bool fail_at_end(struct sites *sites)
{
	sites->needs_uprobes = sites->end->needs_uprobes;
	return false;
}

/* Go code is paired by goroutine, and other code by thread. */
static bool check_languages(const struct sites *sites, struct error *err)
{
	if (!sites->end || !sites->count || !sites->end->count || sites->in_go == sites->end->in_go)
		return true;
	error_set(err, "only one of %s and %s is Go code", sites->spec->name,
		  sites->end->spec->name);
	return fail_remedy(err, "choose two Go functions, or two points outside Go");
}

/* In each of these the end goes first, so that no start is recorded while its end has no probe. */
bool sites_arm(struct sites *sites, const struct ids *pids, struct error *err)
{
	if (sites->end && !arm_point(sites->end, pids, err))
		return fail_at_end(sites);
	return arm_point(sites, pids, err) && check_languages(sites, err);
}

bool sites_scan_mapping(struct sites *sites, const struct mapping_record *mapping,
			struct error *err)
{
	if (sites->end && !scan_for_point(sites->end, mapping, err))
		return fail_at_end(sites);
	return scan_for_point(sites, mapping, err) && check_languages(sites, err);
}

bool sites_review(struct sites *sites, const struct ids *pids, struct error *err)
{
	if (sites->end && !review_point(sites->end, pids, err))
		return fail_at_end(sites);
	return review_point(sites, pids, err);
}

uint64_t sites_review_due_ns(const struct sites *sites)
{
	return min_u64(found_due_ns(&sites->found),
		       sites->end ? found_due_ns(&sites->end->found) : UNKNOWN);
}
