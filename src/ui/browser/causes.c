#include "ui/browser/causes.h"

#include <stdlib.h>

#include "base/memory.h"

const char *causes_text(const struct causes *causes, const struct catalog_item *item)
{
	return item->call_ns == UNKNOWN ? "" : map_get(&causes->texts, item->id);
}

bool causes_collect(struct causes *causes)
{
	const char *text;

	if (!causes->job || job_state(causes->job) == JOB_RUNNING)
		return false;
	/* Opening the snapshot shows why it could not be read. */
	text = job_result(causes->job);
	free(map_put(&causes->texts, causes->job_id,
		     must_strdup(text && text[0] ? text : cause_kind_name(CAUSE_UNKNOWN))));
	job_drop(&causes->job);
	return true;
}

void causes_search(struct causes *causes, const struct analysis_request *request)
{
	causes->job = analysis_find_cause(request);
	causes->job_id = request->ids.last;
}

void causes_stop(struct causes *causes)
{
	job_drop(&causes->job);
}

void causes_free(struct causes *causes)
{
	causes_stop(causes);
	map_free(&causes->texts, free);
}
