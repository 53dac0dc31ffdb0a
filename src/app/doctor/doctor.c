/* The `auxtop doctor` command, and the text form of its report. */
#include "app/doctor/doctor.h"

#include <inttypes.h>
#include <stdio.h>
#include <string.h>

#include "app/doctor/survey.h"
#include "base/numbers.h"
#include "base/units.h"
#include "capture/plan/refusal.h"

enum {
	OPTION_JSON = OPTION_NO_LETTER,
	OPTION_SELFTEST,
	OPTION_CHECK,
	LINE_WIDTH = 100,
	LIST_INDENT = 14,
};

struct choices {
	bool json;
	bool selftest;
	bool check;
};

static bool handle_option(void *context, int key, const char *value, struct error *err)
{
	struct choices *choices = context;

	(void)value;
	(void)err;
	choices->json |= key == OPTION_JSON;
	choices->selftest |= key == OPTION_SELFTEST;
	choices->check |= key == OPTION_CHECK;
	return true;
}

static void print_obstacle(const json_t *holder)
{
	const json_t *obstacle = json_object_get(holder, "obstacle");

	if (json_is_object(obstacle))
		printf("    %s\n    remedy: %s\n", json_plain(obstacle, "cause").text,
		       json_plain(obstacle, "remedy").text);
}

static void print_privilege(const json_t *survey, const char *key, const char *what)
{
	const json_t *privilege = json_object_get(survey, key);

	printf("  %-22s %s\n", what,
	       json_is_true(json_object_get(privilege, "allowed")) ? "yes" : "no");
	print_obstacle(privilege);
}

/* Prints NAME or NAME=VALUE as the next item of a list, wrapping the line if necessary. */
static void print_word(int *column, const char *name, const char *value)
{
	if ((size_t)*column + strlen(name) + strlen(value) + 2 > LINE_WIDTH)
		*column = printf("\n%*s", LIST_INDENT - 1, "") - 1;
	*column += printf(" %s%s%s", name, value[0] ? "=" : "", value);
}

static void print_list(const json_t *pmu, const char *key)
{
	json_t *list = json_object_get(pmu, key), *value;
	const char *name;
	int column;

	if (!json_array_size(list) && !json_object_size(list))
		return;
	column = printf("      %-*s", LIST_INDENT - 7, key);
	for (size_t i = 0; i < json_array_size(list); i++)
		print_word(&column, json_string_value(json_array_get(list, i)), "");
	json_object_foreach (list, name, value)
		print_word(&column, name, json_string_value(value));
	putchar('\n');
}

static void print_pmu(const json_t *pmu)
{
	printf("    %s: type %" PRIu64 ", %" PRIu64 " address filters",
	       json_plain(pmu, "name").text, json_count_at(pmu, "type"),
	       json_count_at(pmu, "address_filters"));
	if (json_plain(pmu, "cpus").text[0])
		printf(", CPUs %s", json_plain(pmu, "cpus").text);
	putchar('\n');
	print_list(pmu, "caps");
	print_list(pmu, "terms");
	print_list(pmu, "sinks");
}

static void print_source(const json_t *source)
{
	const json_t *pmus = json_object_get(source, "pmus"),
		     *checks = json_object_get(source, "selftest");

	printf("  %-10s %-10s %s\n", json_plain(source, "name").text,
	       json_is_true(json_object_get(source, "usable"))    ? "ready"
	       : json_is_true(json_object_get(source, "present")) ? "blocked"
								  : "absent",
	       json_plain(source, "title").text);
	print_obstacle(source);
	for (size_t i = 0; i < json_array_size(pmus); i++)
		print_pmu(json_array_get(pmus, i));
	for (size_t i = 0; i < json_array_size(checks); i++) {
		const json_t *check = json_array_get(checks, i);

		printf("    %-7s %-15s %s\n", json_plain(check, "result").text,
		       json_plain(check, "check").text, json_plain(check, "detail").text);
	}
}

static void print_survey(const json_t *survey)
{
	const json_t *list = json_object_get(survey, "sources");
	const json_t *paranoid = json_object_get(survey, "paranoid");
	uint64_t locked = json_count_at(survey, "locked_limit");

	printf("auxtop %s on Linux %s %s, %" PRIu64 " CPUs (%s), pages of %s\n",
	       json_plain(survey, "version").text, json_plain(survey, "kernel").text,
	       json_plain(survey, "arch").text, json_count_at(survey, "cpus"),
	       json_plain(survey, "cpu").text,
	       format_size(json_count_at(survey, "page_size")).text);
	printf("\nUser %" PRIu64, json_count_at(survey, "uid"));
	if (json_is_integer(paranoid))
		printf(", with kernel.perf_event_paranoid at %d,",
		       (int)json_integer_value(paranoid));
	printf(" may record\n");
	print_privilege(survey, "own_tasks", "their own programs");
	if (json_is_true(json_object_get(json_object_get(survey, "own_tasks"), "allowed"))) {
		print_privilege(survey, "kernel_code", "the kernel");
		print_privilege(survey, "whole_cpus", "the whole machine");
	}
	printf("\nLimits\n  %-22s %s\n  %-22s %" PRIu64 "\n  %-22s %" PRIu64 " Hz\n",
	       "locked memory", locked == UNKNOWN ? "unlimited" : format_size(locked).text,
	       "open files", json_count_at(survey, "open_files_limit"), "sampling rate",
	       json_count_at(survey, "most_frequency"));
	printf("\nSources (without -e: %s)\n", json_plain(survey, "default_source").text);
	for (size_t i = 0; i < json_array_size(list); i++)
		print_source(json_array_get(list, i));
}

/* Fails if a check failed, or there was nothing to check. */
static bool check_selftest(const json_t *survey, struct error *err)
{
	const json_t *list = json_object_get(survey, "sources");
	size_t checked = 0, failed = 0;

	for (size_t i = 0; i < json_array_size(list); i++) {
		const json_t *checks = json_object_get(json_array_get(list, i), "selftest");

		for (size_t k = 0; k < json_array_size(checks); k++, checked++)
			failed += !strcmp(json_plain(json_array_get(checks, k), "result").text,
					  "failed");
	}
	if (!checked) {
		error_set(err, "no source can be tested here");
		return fail_remedy(err, "see the remedies in the report");
	}
	if (!failed)
		return true;
	error_set(err, "%zu of %zu checks failed: the driver does not behave as auxtop expects",
		  failed, checked);
	return fail_remedy(err, "attach this output to a bug report");
}

static bool may_trace_machine(struct error *err)
{
	struct privileges privileges;

	privileges_find(&privileges);
	return !privileges.whole_cpus || refusal_of_privileges(&privileges, NEED_WHOLE_CPUS, err);
}

static int run_doctor(const struct command *command, int argc, char **argv)
{
	struct choices choices = { 0 };
	struct operands operands;
	struct error err;
	json_t *survey;
	bool good;

	if (!command_parse(command, argc, argv, handle_option, &choices, &operands, &err))
		return error_report(&err);
	if (choices.check)
		return may_trace_machine(&err) ? EXIT_DONE : error_report(&err);
	survey = survey_machine(choices.selftest);
	if (!choices.json)
		print_survey(survey);
	good = (!choices.json || json_print(json_incref(survey), &err)) &&
	       (!choices.selftest || check_selftest(survey, &err));
	json_decref(survey);
	(void)fflush(stdout);
	return good ? EXIT_DONE : error_report(&err);
}

static const struct command_option options[] = {
	{ "json", OPTION_JSON, VALUE_NONE, NULL, "print JSON" },
	{ "selftest", OPTION_SELFTEST, VALUE_NONE, NULL, "also test each driver's behaviour" },
	{ "check", OPTION_CHECK, VALUE_NONE, NULL, "only check that this user may trace all CPUs" },
	{ 0 },
};

const struct command doctor_commands[] = {
	{ "doctor", "", "Show what this machine can trace, and what prevents tracing.", options,
	  run_doctor, 0, 0, false },
	{ 0 },
};
