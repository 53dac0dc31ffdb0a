/* The commands record, snap, status, set, trigger, pause, resume and stop. */
#include "app/recording/recording_commands.h"

#include <inttypes.h>
#include <poll.h>
#include <stdio.h>
#include <string.h>
#include <sys/stat.h>

#include "app/control/control.h"
#include "app/control/function_list.h"
#include "app/control/prometheus.h"
#include "app/control/status_text.h"
#include "app/recording/output_watch.h"
#include "app/recording/recorder.h"
#include "app/recording/service.h"
#include "base/text.h"

enum {
	OPTION_FLAG = OPTION_NO_LETTER,
	OPTION_PROMETHEUS,
	OPTION_LIST,
};

static int record(const struct settings *settings)
{
	struct recorder *recorder = NULL;
	struct output_watch *watch;
	struct service service;
	struct pollfd fds[2];
	struct error err;
	uint64_t shown;
	int status;

	if (service_begin(&service, settings->detach, &err))
		recorder = recorder_start(settings, &err);
	watch = recorder ? output_watch_start(recorder_stopping_fd(recorder), NULL, &err) : NULL;
	if (!watch) {
		if (recorder)
			(void)recorder_finish(recorder, 0);
		service_end(&service);
		return error_report(&err);
	}
	shown = log_print(recorder_log(recorder), 0, settings->verbosity);
	/* Scripts wait for this line, so -q does not silence it. */
	(void)fputs("auxtop: recording\n", stderr);
	service_ready(&service);
	fds[0] = (struct pollfd){ .fd = recorder_stopping_fd(recorder), .events = POLLIN };
	fds[1] = (struct pollfd){ .fd = log_fd(recorder_log(recorder)), .events = POLLIN };
	while (!fds[0].revents) {
		poll(fds, COUNT_OF(fds), -1);
		shown = log_print(recorder_log(recorder), shown, settings->verbosity);
	}
	service_end(&service);
	status = recorder_finish(recorder, shown);
	output_watch_stop(watch);
	return status;
}

static int run_record(const struct command *command, int argc, char **argv)
{
	struct settings settings;
	struct error err;
	int status = settings_parse(command, argc, argv, &settings, &err) ? record(&settings)
									  : error_report(&err);

	settings_free(&settings);
	return status;
}

/* The command line of a command that talks to a recording. */
struct invocation {
	const char *ring;
	bool flag;
	bool prometheus;
	bool list;
	struct operands operands;
	struct error err;
};

static bool handle_flag(void *context, int key, const char *value, struct error *err)
{
	struct invocation *invocation = context;

	(void)value;
	(void)err;
	invocation->flag |= key == OPTION_FLAG;
	invocation->prometheus |= key == OPTION_PROMETHEUS;
	invocation->list |= key == OPTION_LIST;
	return true;
}

static bool parse_invocation(const struct command *command, int argc, char **argv,
			     struct invocation *invocation)
{
	*invocation = (struct invocation){ .ring = DEFAULT_RING };
	if (!command_parse(command, argc, argv, handle_flag, invocation, &invocation->operands,
			   &invocation->err))
		return false;
	if (invocation->flag && invocation->prometheus)
		return command_fail_conflict("--json", "--prometheus", &invocation->err);
	if (invocation->operands.count)
		invocation->ring = invocation->operands.words[0];
	return true;
}

static json_t *ask(const struct command *command, int argc, char **argv,
		   struct invocation *invocation)
{
	if (!parse_invocation(command, argc, argv, invocation))
		return NULL;
	return control_ask(invocation->ring,
			   json_pack("{sssb}", "command", command->name, "whole", invocation->flag),
			   &invocation->err);
}

static int run_snap(const struct command *command, int argc, char **argv)
{
	struct invocation invocation;
	json_t *result = ask(command, argc, argv, &invocation);

	if (!result)
		return error_report(&invocation.err);
	command_print_path(invocation.ring, json_plain(result, "file").text);
	json_decref(result);
	return EXIT_DONE;
}

static int run_status(const struct command *command, int argc, char **argv)
{
	struct invocation invocation;
	json_t *result = ask(command, argc, argv, &invocation);

	if (!result)
		return error_report(&invocation.err);
	if (invocation.flag)
		return json_print(result, &invocation.err) ? EXIT_DONE
							   : error_report(&invocation.err);
	if (invocation.prometheus)
		prometheus_print(result, invocation.ring);
	else
		status_text_print(result);
	json_decref(result);
	return EXIT_DONE;
}

/* A single operand is the ring if it is a folder, and otherwise the text to search for. */
static int list_points(struct invocation *invocation)
{
	const struct operands *operands = &invocation->operands;
	struct stat status;
	bool has_ring = operands->count == 2 ||
			(stat(invocation->ring, &status) == 0 && S_ISDIR(status.st_mode));
	struct function_list *list = function_list_fetch(
		has_ring ? invocation->ring : DEFAULT_RING,
		operands->count > (size_t)has_ring ? operands->words[has_ring] : "",
		&invocation->err);

	if (!list)
		return error_report(&invocation->err);
	for (size_t i = 0; i < list->count; i++)
		printf("%s@%s\n", list->items[i].name, list->items[i].object);
	if (list->left_out)
		(void)fprintf(stderr,
			      "auxtop: warning: %" PRIu64
			      " more are not listed; add a part of the name\n",
			      list->left_out);
	else if (!list->count)
		(void)fputs(
			"auxtop: no function or USDT probe matches; when whole CPUs are traced, "
			"give a part of the name\n",
			stderr);
	function_list_free(list);
	return EXIT_DONE;
}

static bool check_trigger_invocation(struct invocation *invocation)
{
	if (invocation->list && invocation->flag)
		return command_fail_conflict("--list", "--remove", &invocation->err);
	if (invocation->list || invocation->operands.count)
		return true;
	error_set_usage(&invocation->err, "'trigger' needs [DIR] SPEC");
	return fail_remedy(&invocation->err, "see 'auxtop trigger --help'");
}

static int run_trigger(const struct command *command, int argc, char **argv)
{
	struct request request = { 0 };
	struct trigger_spec spec;
	const char *text;
	struct invocation invocation;
	json_t *result;

	if (!parse_invocation(command, argc, argv, &invocation) ||
	    !check_trigger_invocation(&invocation))
		return error_report(&invocation.err);
	if (invocation.list)
		return list_points(&invocation);
	text = invocation.operands.words[invocation.operands.count - 1];
	if (!invocation.flag && !trigger_parse(text, &spec, &invocation.err))
		return error_report(&invocation.err);
	if (!invocation.flag && spec.lacks_unit)
		(void)fprintf(stderr, "auxtop: warning: " LACKS_UNIT_WARNING "\n", text);
	request.kind = invocation.flag ? REQUEST_REMOVE_TRIGGER : REQUEST_ADD_TRIGGER;
	text_copy(request.text, sizeof(request.text), text);
	result = control_ask(invocation.operands.count > 1 ? invocation.ring : DEFAULT_RING,
			     control_write_request(&request), &invocation.err);
	if (!result)
		return error_report(&invocation.err);
	if (!invocation.flag)
		printf("%" PRIu64 "\n", json_count_at(result, "id"));
	if (json_plain(result, "fallback_reason").text[0])
		(void)fprintf(stderr, "auxtop: warning: the trigger uses uprobes, because %s; %s\n",
			      json_plain(result, "fallback_reason").text, UPROBES_WARNING);
	if (json_plain(result, "reason").text[0])
		(void)fprintf(stderr, "auxtop: warning: %s\n", json_plain(result, "reason").text);
	json_decref(result);
	return EXIT_DONE;
}

static int run_plain(const struct command *command, int argc, char **argv)
{
	struct invocation invocation;
	json_t *result = ask(command, argc, argv, &invocation);

	if (!result)
		return error_report(&invocation.err);
	json_decref(result);
	return EXIT_DONE;
}

static int run_set(const struct command *command, int argc, char **argv)
{
	struct tuning tuning = { 0 };
	json_t *settings, *result;
	struct invocation invocation;
	size_t first;

	if (!parse_invocation(command, argc, argv, &invocation))
		return error_report(&invocation.err);
	first = invocation.operands.count > 1 &&
		!tuning_parse(invocation.ring, &tuning, &invocation.err) &&
		(!strchr(invocation.ring, '=') || strchr(invocation.ring, '/'));
	if (!first)
		invocation.ring = DEFAULT_RING;
	for (size_t i = first; i < invocation.operands.count; i++)
		if (!tuning_parse(invocation.operands.words[i], &tuning, &invocation.err))
			return error_report(&invocation.err);
	settings = json_array();
	for (size_t i = first; i < invocation.operands.count; i++)
		json_array_append_new(settings, json_text(invocation.operands.words[i]));
	result = control_ask(invocation.ring,
			     json_pack("{ssso}", "command", "set", "settings", settings),
			     &invocation.err);
	if (!result)
		return error_report(&invocation.err);
	puts(json_plain(result, "settings").text);
	if (json_object_get(result, "warning"))
		(void)fprintf(stderr, "auxtop: warning: %s\n", json_plain(result, "warning").text);
	json_decref(result);
	return EXIT_DONE;
}

static const struct command_option snap_options[] = {
	{ "whole", OPTION_FLAG, VALUE_NONE, NULL, "save whole buffers, even trace already saved" },
	{ 0 },
};

static const struct command_option status_options[] = {
	{ "json", OPTION_FLAG, VALUE_NONE, NULL, "print JSON" },
	{ "prometheus", OPTION_PROMETHEUS, VALUE_NONE, NULL,
	  "print metrics in Prometheus's text format" },
	{ 0 },
};

static const struct command_option trigger_options[] = {
	{ "remove", OPTION_FLAG, VALUE_NONE, NULL, "remove the trigger with this SPEC or number" },
	{ "list", OPTION_LIST, VALUE_NONE, NULL,
	  "list functions and USDT probes; SPEC narrows it" },
	{ 0 },
};

const struct command recording_commands[] = {
	{ "record", "[-- CMD...]", "Record without the live screen; SIGUSR2 takes a snapshot.",
	  recording_options, run_record, 0, SIZE_MAX, true },
	{ "snap", "[DIR]", "Snapshot a running recording, and print the file's path.", snap_options,
	  run_snap, 0, 1, false },
	{ "status", "[DIR]", "Show the buffers of a running recording.", status_options, run_status,
	  0, 1, false },
	{ "set", "[DIR] NAME=VALUE...",
	  "Change a running recording's buffer, snapshot, sample, rate or mode.", NULL, run_set, 1,
	  SIZE_MAX, false },
	{ "trigger", "[DIR] SPEC", "Add a trigger to a running recording, or remove one.",
	  trigger_options, run_trigger, 0, 2, false },
	{ "pause", "[DIR]", "Pause tracing in a running recording.", NULL, run_plain, 0, 1, false },
	{ "resume", "[DIR]", "Resume a paused recording.", NULL, run_plain, 0, 1, false },
	{ "stop", "[DIR]", "End a running recording.", NULL, run_plain, 0, 1, false },
	{ 0 },
};
