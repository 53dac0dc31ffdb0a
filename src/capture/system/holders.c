#include "capture/system/holders.h"

#include <string.h>
#include <unistd.h>

#include "base/file.h"
#include "base/text.h"
#include "capture/system/proc.h"

struct holder_search {
	bool aux_only;
	bool found;
};

static void check_mapping(void *context, const struct mapping_record *mapping)
{
	struct holder_search *search = context;

	/* An AUX area is mapped after the data area. All other buffers are at offset 0. */
	search->found |= strcmp(mapping->path, "anon_inode:[perf_event]") == 0 &&
			 (mapping->offset || !search->aux_only);
}

void holders_describe(bool aux_only, char *out, size_t size)
{
	struct ids pids = proc_processes();
	char name[PROC_NAME_SIZE];

	out[0] = '\0';
	for (size_t i = 0; i < pids.count; i++) {
		struct holder_search search = { .aux_only = aux_only };

		if (pids.ids[i] != getpid())
			proc_mappings(pids.ids[i], check_mapping, &search);
		if (search.found && proc_name(pids.ids[i], name))
			text_append(out, size, "%s%s (pid %d)", out[0] ? ", " : "", name,
				    pids.ids[i]);
	}
	ids_free(&pids);
}
