#include "capture/triggers/site_search.h"

#include <fcntl.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/stat.h>

#include "base/file.h"
#include "base/memory.h"
#include "capture/system/object_files.h"
#include "symbols/demangle.h"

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

static bool is_named(struct sites *sites, const char *symbol)
{
	const char *wanted = sites->spec->name;
	char *whole = must_format("%.*s", (int)length_without_clone(symbol), symbol);
	char *plain = demangle(whole, strchr(wanted, '(') != NULL);
	bool is_part = strstr(whole, ".cold") || strstr(whole, ".part");
	bool named = !strcmp(symbol, wanted) || !strcmp(whole, wanted) ||
		     (!is_part && !strcmp(plain, wanted));
	const char *last = strrchr(plain, ':');

	if (!named && !sites->count && last && !strcmp(last + 1, wanted))
		text_copy(sites->near.best, sizeof(sites->near.best), plain);
	else if (!named && !sites->count)
		near_name_offer(&sites->near, plain);
	free(whole);
	free(plain);
	sites->name_matches += named;
	return named;
}

static bool is_mapped(const struct sites *sites, const struct mapped_program *mapped,
		      uint64_t address)
{
	uint64_t offset;

	return program_offset(mapped->program, address, &offset) &&
	       (sites->context->uprobes ||
		offset - mapped->mapping->offset < mapped->mapping->size);
}

static bool search_program(struct sites *sites, const struct mapped_program *mapped,
			   struct error *err)
{
	const struct program *program = mapped->program;
	uint64_t last = 0;

	for (size_t i = 0; i < program->symbols.function_count; i++) {
		const struct symbol *function = &program->symbols.functions[i];

		if (function->address == last || !is_named(sites, function->name) ||
		    !is_mapped(sites, mapped, function->address))
			continue;
		last = function->address;
		if (!sites_add_function(sites, mapped, function, err))
			return false;
	}
	return true;
}

/* "libfoo", "libfoo.so", "libfoo.so.1" and the full path all match libfoo.so.1.2. */
static bool is_object(const struct sites *sites, const struct mapping_record *mapping)
{
	const char *wanted = sites->spec->place, *name = basename(mapping->path);
	struct stat status;

	if (!strchr(wanted, '/'))
		return !*wanted ||
		       (text_starts(name, wanted) && strchr(".- ", name[strlen(wanted)]));
	return !strcmp(wanted, mapping->path) ||
	       (stat(wanted, &status) == 0 && status.st_ino == mapping->inode &&
		(status.st_dev == mapping->device || !strcmp(name, basename(wanted))));
}

static bool is_code_file(const struct mapping_record *mapping)
{
	return (mapping->prot & PROT_EXEC) && mapping->inode && mapping->path[0] == '/';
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

/* Takes ownership of FD, which may be -1. */
static bool search_file(struct sites *sites, const struct mapping_record *mapping, int fd,
			struct error *err)
{
	struct program program;
	struct error not_elf;
	size_t earlier_matches = sites->name_matches;
	uint64_t key;
	bool ok = true;

	if (fd < 0 || !mark_seen(sites, fd, &key)) {
		file_close(&fd);
		return true;
	}
	if (!sites->context->uprobes &&
	    breakpoints_cover(sites->context->probes, sites->trigger, mapping)) {
		map_remove(&sites->seen, key);
		file_close(&fd);
		return true;
	}
	if (program_open(&program, fd, mapping->path, &not_elf)) {
		sites->near.word = sites->spec->name;
		sites->saw_object = true;
		sites->may_load_more |=
			program.loads_more && !text_starts(basename(mapping->path), "libc.");
		ok = search_program(sites, &(struct mapped_program){ &program, mapping }, err);
	}
	program_close(&program);
	/* Breakpoints apply to one process, so each mapping of this file needs its own. */
	if (!sites->context->uprobes && sites->name_matches != earlier_matches)
		map_remove(&sites->seen, key);
	return ok;
}

static bool search_mapping(struct sites *sites, const struct mapping_record *mapping,
			   struct error *err)
{
	return !is_code_file(mapping) || !is_object(sites, mapping) ||
	       search_file(sites, mapping, object_file_open(mapping), err);
}

struct arming {
	struct sites *sites;
	struct error *err;
	bool ok;
};

static void arm_mapping(void *context, const struct mapping_record *mapping)
{
	struct arming *arming = context;

	arming->ok = arming->ok && search_mapping(arming->sites, mapping, arming->err);
}

#define MISSING_FUNCTION_HINT "check that it is neither stripped nor inlined"

/* Warns and returns true if the function may still be loaded. Otherwise it fails. */
static bool report_missing(const struct sites *sites, struct error *err)
{
	const struct trigger_spec *spec = sites->spec;

	if (spec->place[0] ? !sites->saw_object : sites->may_load_more && !sites->near.best[0]) {
		warning(sites->context->listener, "%s is not loaded yet; the trigger waits for it",
			spec->place[0] ? spec->place : spec->name);
		return true;
	}
	error_set(err, "%s has no function '%s'", spec->place[0] ? spec->place : "the target",
		  spec->name);
	if (sites->near.best[0])
		error_set_remedy(err, "did you mean '%s'? If not, " MISSING_FUNCTION_HINT,
				 sites->near.best);
	else
		error_set_remedy(err, MISSING_FUNCTION_HINT);
	if (!spec->place[0])
		text_append(err->remedy, sizeof(err->remedy),
			    " (for a library that is loaded later, add @LIBRARY)");
	return false;
}

bool sites_arm(struct sites *sites, const struct ids *pids, struct error *err)
{
	struct arming arming = { sites, err, true };
	const char *path = sites->spec->place;

	for (size_t i = 0; i < pids->count; i++)
		proc_mappings(pids->ids[i], arm_mapping, &arming);
	if (arming.ok && !sites->saw_object && sites->context->may_use_uprobes &&
	    strchr(path, '/') && file_exists("%s", path)) {
		sites->needs_uprobes = true;
		return fail(err, "%s is not loaded yet, and breakpoints would miss the first calls",
			    path);
	}
	/* A uprobe can be placed before the file is mapped, which catches even the first call. */
	if (arming.ok && !sites->saw_object && sites->context->uprobes && strchr(path, '/'))
		arming.ok = search_file(sites, &(struct mapping_record){ .path = path },
					open(path, O_RDONLY | O_CLOEXEC | O_NONBLOCK), err);
	return arming.ok && (sites->count || report_missing(sites, err));
}

bool sites_scan_mapping(struct sites *sites, const struct mapping_record *mapping,
			struct error *err)
{
	/* Stop waiting once the named file has been loaded and does not have the function. */
	return search_mapping(sites, mapping, err) &&
	       (sites->count || !sites->spec->place[0] || !sites->saw_object ||
		report_missing(sites, err));
}

struct function_walk {
	void (*visit)(void *context, const char *name, const char *object);
	void *context;
	struct map seen;
};

static void list_mapped(void *context, const struct mapping_record *mapping)
{
	struct function_walk *walk = context;
	struct program program;
	struct error not_elf;
	int fd;

	if (!is_code_file(mapping) ||
	    map_put(&walk->seen, mapping->inode ^ mapping->device << 40, walk))
		return;
	fd = object_file_open(mapping);
	if (fd < 0)
		return;
	program_open(&program, fd, mapping->path, &not_elf);
	for (size_t i = 0; i < program.symbols.function_count; i++) {
		char *plain = demangle(program.symbols.functions[i].name, false);

		if (!strstr(program.symbols.functions[i].name, ".cold") && !strchr(plain, '@'))
			walk->visit(walk->context, plain, basename(mapping->path));
		free(plain);
	}
	program_close(&program);
}

void sites_list(const struct ids *pids,
		void (*visit)(void *context, const char *name, const char *object), void *context)
{
	struct function_walk walk = { visit, context, { 0 } };

	for (size_t i = 0; i < pids->count; i++)
		proc_mappings(pids->ids[i], list_mapped, &walk);
	map_free(&walk.seen, NULL);
}
