#include "capture/triggers/program_search.h"

#include <inttypes.h>
#include <stdlib.h>
#include <string.h>

#include "base/memory.h"
#include "base/numbers.h"
#include "capture/system/object_files.h"
#include "capture/triggers/bindings.h"
#include "capture/triggers/missing_function.h"
#include "symbols/demangle.h"
#include "symbols/inlining.h"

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
		       "it, which other functions may share",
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

bool sites_search_program(struct sites *sites, const struct mapped_program *mapped,
			  bool *unfinished, struct error *err)
{
	struct file_visit visit = { sites, *mapped, .err = err };
	bool ok = search_program(&visit);

	code_map_free(&visit.map);
	*unfinished = visit.unfinished;
	return ok;
}
