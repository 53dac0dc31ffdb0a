/* Reads the processor's identity and features from /proc and sysfs. */
#include "arch/cpu.h"

#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/auxv.h>

#include "base/file.h"
#include "base/numbers.h"
#include "base/text.h"

#define MIDR_PATH "/sys/devices/system/cpu/cpu%d/regs/identification/midr_el1"

/* Finds the value of the first "KEY : VALUE" line of /proc/cpuinfo. */
static bool cpuinfo(const char *key, char *out, size_t size)
{
	FILE *file = fopen("/proc/cpuinfo", "re");
	size_t length = strlen(key), room = 0;
	char *line = NULL;
	bool found = false;

	while (file && !found && getline(&line, &room, file) > 0) {
		const char *rest = text_starts(line, key) ? line + length : "";

		rest += strspn(rest, " \t");
		found = *rest == ':';
		if (found) {
			rest += 1 + strspn(rest + 1, " ");
			text_format(out, size, "%.*s", (int)strcspn(rest, "\n"), rest);
		}
	}
	free(line);
	if (file)
		(void)fclose(file);
	return found;
}

bool cpu_identity(char *out, size_t size)
{
	static const char *const keys[] = { "vendor_id", "cpu family", "model", "stepping" };
	char value[64];

	if (file_read_line(out, size, MIDR_PATH, 0))
		return true;
	for (size_t i = 0; i < COUNT_OF(keys); i++) {
		if (!cpuinfo(keys[i], value, sizeof(value)))
			return false;
		text_append(out, size, "%s%s", i ? "," : "", value);
	}
	return true;
}

enum arm_core cpu_arm_core_of(const char *identity)
{
	uint64_t midr = identity && text_starts(identity, "0x") ? strtoull(identity, NULL, 16) : 0;

	return (enum arm_core)((midr >> 24 & 0xff) << 12 | (midr >> 4 & 0xfff));
}

enum arm_core cpu_arm_core(int cpu)
{
	char midr[32];

	return cpu_arm_core_of(file_read_line(midr, sizeof(midr), MIDR_PATH, cpu) ? midr : NULL);
}

bool cpu_has_flag(const char *flag)
{
	char flags[8192], *rest = flags;

	if (!cpuinfo("flags", flags, sizeof(flags)))
		return false;
	for (const char *word; (word = strsep(&rest, " "));)
		if (strcmp(word, flag) == 0)
			return true;
	return false;
}

bool cpu_is_intel(void)
{
	char vendor[64];

	return cpuinfo("vendor_id", vendor, sizeof(vendor)) && strcmp(vendor, "GenuineIntel") == 0;
}

bool cpu_is_arm64(void)
{
#ifdef __aarch64__
	return true;
#else
	return false;
#endif
}

bool cpu_isolates_page_tables(void)
{
	char line[128], command_line[4096];

	if (file_read_line(line, sizeof(line),
			   "/sys/devices/system/cpu/vulnerabilities/meltdown") &&
	    strstr(line, "PTI"))
		return true;
	/* That file does not report isolation that was forced on a CPU that does not need it. */
	return cpu_has_flag("pti") ||
	       (file_read_line(command_line, sizeof(command_line), "/proc/cmdline") &&
		(strstr(command_line, "kpti=1") || strstr(command_line, "kpti=on")));
}

uint64_t cpu_unwind_registers(void)
{
#if defined(__x86_64__)
	return 0xff0fff; /* all but the segment registers that a 64-bit kernel refuses */
#elif defined(__aarch64__)
	return 0x1ffffffff;         /* x0 to x30, sp and pc */
#else
	return 0;
#endif
}

uint64_t cpu_frame_registers(void)
{
#if defined(__x86_64__)
	return 0x1c0; /* bp, sp and ip */
#elif defined(__aarch64__)
	return UINT64_C(0xf) << 29; /* x29, x30, sp and pc */
#else
	return 0;
#endif
}

uint64_t cpu_vector_length_register(void)
{
#ifdef __aarch64__
	return getauxval(AT_HWCAP) & HWCAP_SVE ? UINT64_C(1) << 46 : 0; /* PERF_REG_ARM64_VG */
#else
	return 0;
#endif
}

uint64_t cpu_link_register(void)
{
	return cpu_is_arm64() ? UINT64_C(1) << 30 : 0;
}

struct call_convention cpu_call_convention(void)
{
#if defined(__x86_64__)
	return (struct call_convention){ 1U << 7, true };
#elif defined(__aarch64__)
	return (struct call_convention){ UINT64_C(3) << 30, false };
#else
	return (struct call_convention){ 0, false };
#endif
}
