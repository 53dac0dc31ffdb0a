/* Copies and frees a recording's status. */
#include "app/control/status.h"

#include <stdlib.h>

#include "base/memory.h"

void status_copy(struct status *copy, const struct status *status)
{
	*copy = *status;
	copy->readings =
		must_copy(status->readings, status->reading_count, sizeof(*status->readings));
}

void status_free(struct status *status)
{
	free(status->readings);
	status->readings = NULL;
	status->reading_count = 0;
}
