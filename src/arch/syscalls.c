#include "arch/syscalls.h"

#include <inttypes.h>
#include <seccomp.h>
#include <stdlib.h>

#include "base/text.h"

/* Returns 0 if libseccomp does not know the architecture. */
static uint32_t arch_token(const char *arch, bool compat)
{
	uint32_t token = arch ? seccomp_arch_resolve_name(arch) : seccomp_arch_native();

	if (!compat)
		return token;
	if (token == SCMP_ARCH_X86_64)
		return SCMP_ARCH_X86;
	return token == SCMP_ARCH_AARCH64 ? SCMP_ARCH_ARM : 0;
}

struct syscall_name syscall_name(const char *arch, bool compat, int64_t number)
{
	uint32_t token = arch_token(arch, compat);
	/* libseccomp uses negative numbers for the calls that an architecture lacks. */
	char *known = token && number >= 0 && number <= INT32_MAX
			      ? seccomp_syscall_resolve_num_arch(token, (int)number)
			      : NULL;
	struct syscall_name name = { .is_known = known != NULL };

	if (known)
		text_copy(name.text, sizeof(name.text), known);
	else
		text_format(name.text, sizeof(name.text), "syscall_%" PRId64, number);
	free(known);
	return name;
}
