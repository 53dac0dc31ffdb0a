#include "symbols/demangle.h"

#define HAVE_DECL_BASENAME 1
#include <libiberty/demangle.h>

#include "base/memory.h"

/* Rust's legacy mangling is also valid C++ mangling, so Rust is tried first. */
char *demangle(const char *name, bool with_parameters)
{
	char *plain = name[0] == '_' ? rust_demangle(name, DMGL_NO_OPTS) : NULL;

	if (!plain && name[0] == '_')
		plain = cplus_demangle_v3(name,
					  with_parameters ? DMGL_PARAMS | DMGL_ANSI : DMGL_NO_OPTS);
	return plain ? plain : must_strdup(name);
}
