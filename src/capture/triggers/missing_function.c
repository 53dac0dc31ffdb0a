#include "capture/triggers/missing_function.h"

#include <fnmatch.h>
#include <stdlib.h>
#include <string.h>

#include "base/memory.h"
#include "base/text.h"
#include "capture/system/object_files.h"
#include "symbols/inlining.h"
#include "symbols/kallsyms.h"

#define KERNEL_REMEDY "for the kernel, use tracepoint:GROUP:NAME"

bool is_library_path(const char *path)
{
	return strstr(basename(path), ".so") != NULL;
}

/* Returns whether evidence of this kind is stronger than any so far, and then records it. */
static bool outweighs(struct missing_function *missing, unsigned kind)
{
	if (kind <= missing->strongest)
		return false;
	missing->strongest = kind;
	return true;
}

static void examine_program(struct missing_function *missing, const struct program *program,
			    const char *path)
{
	bool is_likely = missing->spec->place[0] || !is_library_path(path);
	char *caller = is_likely ? inlining_find_caller(program, missing->spec->name, 0) : NULL;
	struct error *evidence = &missing->evidence;
	const char *name = basename(path);

	if (caller && outweighs(missing, EVIDENCE_INLINED)) {
		error_set(evidence, "the compiler inlined every call of it in %s", name);
		error_set_remedy(
			evidence,
			"use a caller, such as %s, or rebuild it with __attribute__((noinline))",
			caller);
	} else if (program->untrusted_debug[0] && outweighs(missing, EVIDENCE_UNTRUSTED)) {
		error_set(evidence, "%s is stripped, and " UNTRUSTED_DEBUG_FILE, name,
			  program->untrusted_debug);
		error_set_remedy(evidence, "if you trust that file, change its owner or mode");
	} else if (program->stripped && (is_likely || !text_starts(name, "libc.")) &&
		   (is_likely || !text_starts(name, "ld-")) &&
		   outweighs(missing, is_likely ? EVIDENCE_STRIPPED : EVIDENCE_STRIPPED_LIBRARY)) {
		error_set(evidence, "%s is stripped, so its static functions have no names", name);
		error_set_remedy(evidence,
				 "if the function is in that stripped file, install its debug "
				 "symbols and add the trigger again, or write it as a report does: "
				 "FILE+0xADDRESS");
	}
	free(caller);
}

void missing_examine(struct missing_function *missing, const struct mapping_record *mapping)
{
	struct program program;
	int fd;

	if (map_put(&missing->examined, mapping_file_key(mapping), missing))
		return;
	fd = mapping->pid ? object_file_open(mapping)
			  : open_regular_file(mapping->path, 0, &(struct stat){ 0 });
	if (fd < 0 && mapping->pid && outweighs(missing, EVIDENCE_UNREADABLE)) {
		error_set(&missing->evidence, "the mapped file %s cannot be read", mapping->path);
		error_set_remedy(&missing->evidence,
				 "run with sudo, which can read even a replaced file");
	}
	/* Neither stripping nor inlining removes a USDT probe. */
	if (object_file_open_program(&program, mapping, fd) && !missing->spec->provider[0])
		examine_program(missing, &program, mapping->path);
	program_close(&program);
}

/* kallsyms shows the names to every user, even where it hides the addresses. */
static bool is_kernel_function(const char *name)
{
	char *text = read_text_file(must_strdup("/proc/kallsyms")), *rest = text;
	struct kallsyms_line line;
	bool found = false;

	for (char *at; !found && (at = strsep(&rest, "\n"));) {
		if (!kallsyms_read(at, &line) || !line.is_code)
			continue;
		at[line.name_start + strcspn(at + line.name_start, ". \t")] = '\0';
		found = !strcmp(at + line.name_start, name);
	}
	free(text);
	return found;
}

bool missing_explain(struct missing_function *missing, bool check_kernel, struct error *err)
{
	bool inlined = missing->strongest == EVIDENCE_INLINED;

	map_free(&missing->examined, NULL);
	error_set_remedy(err, "%s", missing->evidence.remedy);
	missing->in_kernel = !inlined && check_kernel && !missing->spec->provider[0] &&
			     is_kernel_function(missing->spec->name);
	if (missing->in_kernel) {
		text_append(err->cause, sizeof(err->cause),
			    ": it is a kernel function, which this trigger cannot probe");
		error_set_remedy(err, KERNEL_REMEDY "%s%s", missing->strongest ? "; " : "",
				 missing->evidence.remedy);
	}
	if (missing->strongest)
		text_append(err->cause, sizeof(err->cause), "; %s", missing->evidence.cause);
	else if (missing->spec->provider[0])
		error_set_remedy(
			err, "'auxtop trigger --list' shows the probes of a recording's target");
	else if (!err->remedy[0])
		error_set_remedy(err,
				 "check its spelling, and that it is neither stripped nor inlined");
	return !inlined;
}

bool missing_check_object(const struct trigger_spec *spec, struct error *err)
{
	const char *place = spec->place;

	if (text_starts(basename(place), "vmlinu") || text_starts(place, "[kernel") ||
	    !strcmp(place, "kernel") || !fnmatch("*.ko", place, 0)) {
		error_set(err, "this trigger cannot probe a kernel function");
		return fail_remedy(err, KERNEL_REMEDY);
	}
	if (place[0] == '@' || !fnmatch("GLIBC*_[0-9]*", place, 0)) {
		error_set(err, "%s is a symbol version, not a file", place + (place[0] == '@'));
		return fail_remedy(err,
				   "leave it out: the versions that the target uses are probed");
	}
	return true;
}
