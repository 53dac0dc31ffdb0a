#include "capture/triggers/site_search.h"

#include <inttypes.h>
#include <limits.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>

#include "base/clock.h"
#include "base/file.h"
#include "base/memory.h"
#include "base/numbers.h"
#include "capture/system/object_files.h"
#include "capture/triggers/bindings.h"
#include "capture/triggers/missing_function.h"
#include "symbols/demangle.h"
#include "symbols/inlining.h"

enum {
	MAX_SEEN = 65536
};

/*
 * Returns the length of SYMBOL without a clone suffix. A specialised clone counts as the function
 * itself, but a split-off part (.cold, .part) does not.
 */
static size_t length_without_clone(const char *symbol)
{
	const char *dot = strchr(symbol, '.');

	if (!dot || strstr(dot, ".cold") || strstr(dot, ".part"))
		return strlen(symbol);
	return strstr(dot, ".constprop.") || strstr(dot, ".isra.") || strstr(dot, ".lto_priv.") ||
			       strstr(dot, ".llvm.")
		       ? (size_t)(dot - symbol)
		       : strlen(symbol);
}

/* Whether NAME is TAIL after a C++ scope, or after all or part of a Go package's path. */
static bool qualifies(const char *name, const char *tail)
{
	size_t scope = sub_sat(strlen(name), strlen(tail));

	return scope && strchr(":./", name[scope - 1]) && !strcmp(name + scope, tail);
}

static bool is_named(struct sites *sites, const char *symbol)
{
	const char *wanted = sites->spec->name;
	char *whole = must_format("%.*s", (int)length_without_clone(symbol), symbol);
	char *plain = demangle(whole, strchr(wanted, '(') != NULL);
	bool is_part = strstr(whole, ".cold") || strstr(whole, ".part");
	bool named = !strcmp(symbol, wanted) || !strcmp(whole, wanted) ||
		     (!is_part && !strcmp(plain, wanted));

	if (!named && !sites->count && qualifies(plain, wanted)) {
		text_copy(sites->near.best, sizeof(sites->near.best), plain);
		sites->near.distance = 0;
	} else if (!named && !sites->count) {
		near_name_offer(&sites->near, plain);
	}
	free(whole);
	free(plain);
	sites->name_matches += named;
	return named;
}

/* The search of one mapped file. */
struct file_visit {
	struct sites *sites;
	struct mapped_program mapped;
	struct code_map map; /* of its process; see map_of() */
	bool unfinished;     /* searching the file again may find more */
	struct error *err;
};

static const struct code_map *map_of(struct file_visit *visit)
{
	if (!visit->map.count)
		visit->map = code_map_read(visit->mapped.mapping->pid);
	return &visit->map;
}

/* To save time, it looks only in the function's own compilation unit. */
static void note_inlining(struct sites *sites, const struct program *program, uint64_t address)
{
	char *caller = inlining_find_caller(program, sites->spec->name, address);

	if (caller)
		text_format(sites->found.note, sizeof(sites->found.note),
			    "%s is also inlined, as in %s, and those calls are not seen",
			    sites->spec->name, caller);
	free(caller);
}

/* USDT is NULL unless ADDRESS is one of its locations. */
static bool probe_address(struct file_visit *visit, const struct mapped_program *mapped,
			  uint64_t address, const struct usdt_probe *usdt)
{
	const struct mapping_record *mapping = mapped->mapping;
	struct sites *sites = visit->sites;
	bool uprobes = sites->context->uprobes, is_inside;
	uint64_t offset;

	if (!program_offset(mapped->program, address, &offset))
		return true;
	is_inside = offset - mapping->offset < mapping->size;
	if (uprobes && is_inside && mapping_is_copy(mapping))
		return found_refuse_copy(mapping, visit->err);
	if (!uprobes && !is_inside)
		return true;
	if (!sites->count && !usdt)
		note_inlining(sites, mapped->program, address);
	if (!found_add(&sites->found, mapping, mapped->program->file.fd, offset) && uprobes)
		return true;
	return usdt ? sites_add_usdt(sites, mapped, usdt, visit->err)
		    : sites_add_function(sites, mapped, &(struct symbol){ .address = address },
					 visit->err);
}

static bool probe_function(struct file_visit *visit, const struct mapped_program *mapped,
			   uint64_t address)
{
	return probe_address(visit, mapped, address, NULL);
}

/* Another version is skipped, because it often calls this one and would count each call twice. */
static bool is_used(struct file_visit *visit, const struct symbol *symbol)
{
	const struct program *program = visit->mapped.program;
	size_t versions;

	free(elf_symbol_versions(program->file.elf, symbol->name, &versions));
	if (versions < 2 || binding_is_used(map_of(visit), program, symbol))
		return true;
	visit->unfinished = visit->sites->found.skipped_version = true;
	return false;
}

/* The vdso is not a file, so only a breakpoint can be put there. */
static bool probe_vdso(struct file_visit *visit, const struct binding *binding)
{
	struct program vdso;
	bool ok = true;

	if (object_file_open_program(&vdso, binding->mapping, object_file_open_vdso()) &&
	    program_starts_function(&vdso, binding->address))
		ok = probe_function(visit, &(struct mapped_program){ &vdso, binding->mapping },
				    binding->address);
	program_close(&vdso);
	return ok;
}

static void refuse_ifunc(struct sites *sites, const struct binding *binding)
{
	struct error *err = &sites->found.obstacle;

	error_set(err, "%s is an indirect function (IFUNC), and ", sites->spec->name);
	if (binding->kind == BINDING_UNREADABLE) {
		text_append(err->cause, sizeof(err->cause),
			    "this user may not read from the target which code was chosen");
		error_set_remedy(err, "run with sudo");
	} else if (binding->kind == BINDING_VDSO) {
		text_append(err->cause, sizeof(err->cause),
			    "its code is in the vdso, where a uprobe cannot go");
		error_set_remedy(err, "give --probe breakpoint, or use its caller");
	} else {
		text_append(
			err->cause, sizeof(err->cause),
			"the code chosen for it, in %s, is not a known function of its own file",
			basename(binding->mapping->path));
		error_set_remedy(err, "name that code, or use its caller");
	}
}

/* The resolver of an IFUNC runs once, so the probes go on the code that it has chosen. */
static bool probe_ifunc(struct file_visit *visit, const struct symbol *resolver)
{
	const struct program *program = visit->mapped.program;
	struct sites *sites = visit->sites;
	struct binding binding =
		binding_of_ifunc(map_of(visit), program, visit->mapped.mapping, resolver);

	if (binding.kind == BINDING_PENDING) {
		visit->unfinished = sites->found.unbound = true;
		return true;
	}
	if (binding.kind != BINDING_FOUND &&
	    (binding.kind != BINDING_VDSO || sites->context->uprobes)) {
		refuse_ifunc(sites, &binding);
		return true;
	}
	if (!sites->found.announced_ifunc)
		notice(sites->context->listener,
		       "%s is an indirect function (IFUNC); the trigger is on the code chosen for "
		       "it, "
		       "which other functions may share",
		       sites->spec->name);
	sites->found.has_ifunc = sites->found.announced_ifunc = true;
	if (binding.kind == BINDING_VDSO)
		return probe_vdso(visit, &binding);
	return probe_function(visit, &(struct mapped_program){ program, binding.mapping },
			      binding.address);
}

static bool search_symbols(struct file_visit *visit, const struct symbol *symbols, size_t count)
{
	struct map done = { 0 };
	bool ok = true;

	for (const struct symbol *symbol = symbols; ok && symbol < symbols + count; symbol++) {
		if (!is_named(visit->sites, symbol->name) ||
		    map_put(&done, symbol->address, visit) || !is_used(visit, symbol))
			continue;
		ok = symbol->kind == SYMBOL_RESOLVER
			     ? probe_ifunc(visit, symbol)
			     : probe_function(visit, &visit->mapped, symbol->address);
	}
	map_free(&done, NULL);
	return ok;
}

/* A probe in the middle of an instruction would break the target, so only a start is accepted. */
static bool search_address(struct file_visit *visit)
{
	const struct trigger_spec *spec = visit->sites->spec;
	const struct symbol *function = program_function_at(visit->mapped.program, spec->address);
	const char *path = visit->mapped.mapping->path;
	char *label;

	visit->sites->name_matches++;
	if (function && function->address == spec->address)
		return probe_function(visit, &visit->mapped, spec->address);
	error_set(visit->err, "no function starts at 0x%" PRIx64 " in %s", spec->address, path);
	if (!function)
		return fail_remedy(visit->err, "take the address from a report on this very build");
	label = unnamed_function_label(path, function->address);
	error_set_remedy(visit->err, "that address is inside %s", label);
	free(label);
	return false;
}

static bool search_usdt(struct file_visit *visit)
{
	struct sites *sites = visit->sites;
	char *wanted = must_format("%s:%s", sites->spec->provider, sites->spec->name);
	size_t count;
	struct usdt_probe *all = usdt_read(visit->mapped.program->file.elf, &count);
	bool ok = true;

	sites->near.word = wanted;
	for (size_t i = 0; ok && i < count; i++) {
		char *name = must_format("%s:%s", all[i].provider, all[i].name);

		if (!strcmp(name, wanted)) {
			sites->name_matches++;
			ok = probe_address(visit, &visit->mapped, all[i].address, &all[i]);
		} else if (!strcmp(all[i].name, sites->spec->name)) {
			text_copy(sites->near.best, sizeof(sites->near.best), name);
			sites->near.distance = 0;
		} else {
			near_name_offer(&sites->near, name);
		}
		free(name);
	}
	sites->near.word = sites->spec->name;
	free(all);
	free(wanted);
	return ok;
}

static bool search_program(struct file_visit *visit)
{
	const struct program *program = visit->mapped.program;
	struct sites *sites = visit->sites;

	sites->near.word = sites->spec->name;
	sites->saw_object = true;
	sites->may_load_more |=
		program->loads_more && !text_starts(basename(visit->mapped.mapping->path), "libc.");
	if (sites->spec->provider[0])
		return search_usdt(visit);
	if (program->untrusted_debug[0] && !sites->found.saw_untrusted) {
		sites->found.saw_untrusted = true;
		warning(sites->context->listener, UNTRUSTED_DEBUG_FILE, program->untrusted_debug);
	}
	if (sites->spec->address)
		return search_address(visit);
	return search_symbols(visit, program->symbols.functions, program->symbols.function_count) &&
	       search_symbols(visit, program->resolvers, program->resolver_count);
}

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
	struct file_visit visit = { sites, { &program, mapping }, .err = err };
	size_t earlier_matches = sites->name_matches;
	bool uprobes = sites->context->uprobes, ok = true;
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
		ok = search_program(&visit);
	program_close(&program);
	code_map_free(&visit.map);
	/* Breakpoints apply to one process, so each mapping of this file needs its own. */
	if (visit.unfinished || (!uprobes && sites->name_matches != earlier_matches))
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
