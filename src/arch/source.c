/* The table of known sources, and lookups in it. */
#include "arch/source.h"

#include <string.h>

#include "base/text.h"

const struct source *const sources[] = {
	&intel_pt_source, &arm_spe_source, &cs_etm_source, &intel_bts_source, NULL,
};

bool pmu_is_kind(const char *pmu, const char *name)
{
	const char *rest;

	if (!text_starts(pmu, name))
		return false;
	rest = pmu + strlen(name);
	return !rest[0] || (rest[0] == '_' && rest[1] && !rest[1 + strspn(rest + 1, "0123456789")]);
}

const struct source *source_of_pmu(const char *pmu)
{
	for (const struct source *const *source = sources; *source; source++)
		if (pmu_is_kind(pmu, (*source)->name))
			return *source;
	return NULL;
}

const struct source *source_of_snapshot(const struct snapshot *snapshot)
{
	for (const struct source *const *source = sources; *source; source++)
		if ((*source)->format == snapshot->trace_format)
			return *source;
	return &raw_source;
}

uint64_t source_wrap(const struct source *source, uint64_t size)
{
	return size - size % source->record_size;
}
