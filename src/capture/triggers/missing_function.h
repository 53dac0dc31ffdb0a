/* Explains why a trigger's function was not found. */
#ifndef CAPTURE_TRIGGERS_MISSING_FUNCTION_H
#define CAPTURE_TRIGGERS_MISSING_FUNCTION_H

#include "base/map.h"
#include "base/record.h"
#include "capture/triggers/trigger.h"

/* What is known about the files that lack the function. Set SPEC, and zero the rest. */
struct missing_function {
	const struct trigger_spec *spec;
	struct map examined;
	struct error evidence; /* its cause is empty if there is none */
	enum {
		EVIDENCE_NONE,
		EVIDENCE_STRIPPED_LIBRARY,
		EVIDENCE_STRIPPED,
		EVIDENCE_UNREADABLE,
		EVIDENCE_UNTRUSTED,
		EVIDENCE_INLINED,
	} strongest;
	bool in_kernel; /* set by missing_explain() */
};

/* Examines a file that the trigger could refer to. */
void missing_examine(struct missing_function *missing, const struct mapping_record *mapping);

/*
 * Adds the evidence to the cause in ERR, sets its remedy, and frees MISSING's memory. CHECK_KERNEL
 * also looks for the name in the kernel. Returns false if the evidence shows that waiting for more
 * code to be loaded is useless.
 */
bool missing_explain(struct missing_function *missing, bool check_kernel, struct error *err);

/*
 * Fails if the OBJECT of SPEC is the kernel or a symbol version, which no process will ever load.
 */
bool missing_check_object(const struct trigger_spec *spec, struct error *err);

/* Returns whether the file's name is that of a shared library. */
bool is_library_path(const char *path);

#define UNTRUSTED_DEBUG_FILE                                                                       \
	"the debug file %s was not used, because it must belong to root, you or the binary's "     \
	"owner, and not be writable by everyone"

#endif
