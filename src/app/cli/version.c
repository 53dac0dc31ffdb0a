/* Prints the version and the optional parts of this build. */
#include "app/cli/version.h"

#include <stdio.h>

#include "arch/source.h"
#include "decode/decoding.h"

static void print_part(const char *name, bool built_in, const char *library)
{
	printf("  %-13s %s", name, built_in ? "yes" : "no");
	if (library)
		printf(", built %s %s", built_in ? "with" : "without", library);
	putchar('\n');
}

void version_print(void)
{
	printf("auxtop %s\nDecoders:\n", AUXTOP_VERSION);
	for (const struct source *const *source = sources; *source; source++) {
		const char *library;
		bool built_in = decoding_is_built_in((*source)->format, &library);

		print_part((*source)->name, built_in, library);
	}
#ifdef HAVE_CAPSTONE
	print_part("disassembler", true, "Capstone");
#else
	print_part("disassembler", false, "Capstone");
#endif
}
