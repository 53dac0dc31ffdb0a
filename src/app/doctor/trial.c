/* Opens the capture for a self-test check, and records the check's result. */
#include "app/doctor/trial.h"

#include <stdarg.h>
#include <stdio.h>

enum verdict trial_result(struct trial *trial, enum verdict verdict, const char *format, ...)
{
	va_list args;

	va_start(args, format);
	(void)vsnprintf(trial->detail, sizeof(trial->detail), format, args);
	va_end(args);
	return verdict;
}

bool trial_begin(struct trial *trial, struct record_options options)
{
	struct error err;

	options.events = &trial->event;
	options.event_count = 1;
	/* The checks count on the usual rate and buffer, whatever auxtop was built with. */
	if (options.mode != MODE_SAMPLE && options.call_graph == CALL_GRAPH_DEFAULT)
		options.call_graph = CALL_GRAPH_FRAME_POINTERS;
	options.no_switches = !options.target.tid_count;
	if (!options.target.all_cpus && !options.target.tid_count)
		options.target = (struct target){ .tids = &trial->workload.tid,
						  .tid_count = 1,
						  .per_thread = true };
	trial->capture = capture_open(&options, (struct listener){ 0 }, &err);
	if (!trial->capture)
		trial_result(trial, FAILED, "%s; %s", err.cause, err.remedy);
	return trial->capture != NULL;
}
