/* Collects this machine's privileges, limits and trace sources as JSON. */
#include "app/doctor/survey.h"

#include <stdlib.h>
#include <sys/utsname.h>
#include <unistd.h>

#include "app/doctor/selftest.h"
#include "arch/cpu.h"
#include "base/file.h"
#include "base/text.h"
#include "capture/plan/refusal.h"
#include "capture/session/capture.h"
#include "capture/system/kernel.h"

/* ERR is NULL if there is no obstacle, which becomes JSON null. */
static json_t *json_obstacle(const struct error *err)
{
	if (!err)
		return json_null();
	return json_pack("{soso}", "cause", json_text(err->cause), "remedy",
			 json_text(err->remedy));
}

static json_t *json_names(const struct pmu *pmu, const char *folder)
{
	struct names names = file_list("%s/%s", pmu->path, folder);
	json_t *list = json_array();

	for (size_t i = 0; i < names.count; i++)
		json_array_append_new(list, json_text(names.names[i]));
	names_free(&names);
	return list;
}

static json_t *json_caps(const struct pmu *pmu)
{
	struct names names = file_list("%s/caps", pmu->path);
	json_t *caps = json_object();
	char value[128];

	for (size_t i = 0; i < names.count; i++)
		if (file_read_line(value, sizeof(value), "%s/caps/%s", pmu->path, names.names[i]))
			json_object_set_new(caps, names.names[i], json_text(value));
	names_free(&names);
	return caps;
}

static json_t *json_pmu(const struct pmu *pmu)
{
	uint64_t filters = 0;
	struct cpus cpus;
	char *list = pmu_cpus(pmu, &cpus) ? cpus_format(&cpus) : NULL;
	json_t *json;

	file_read_number(&filters, 10, "%s/nr_addr_filters", pmu->path);
	json = json_pack("{sososososososo}", "name", json_text(pmu->name), "type",
			 json_count(pmu->type), "cpus", json_text(list), "address_filters",
			 json_count(filters), "caps", json_caps(pmu), "terms",
			 json_names(pmu, "format"), "sinks", json_names(pmu, "sinks"));
	free(list);
	return json;
}

/* The only reliable test of a source is to open it, so briefly trace the calling thread. */
static bool can_record(const char *event, struct error *err)
{
	int32_t self = gettid();
	struct record_options options = {
		.events = &(struct event_option){ .text = event },
		.event_count = 1,
		.target = { .tids = &self, .tid_count = 1, .per_thread = true }
	};
	struct capture *capture = capture_open(&options, (struct listener){ 0 }, err);

	capture_free(capture);
	return capture != NULL;
}

struct candidate {
	const char *name;
	const char *title;
	const struct source *source; /* NULL for sampled stacks */
	const char *event;
};

static json_t *json_source(const struct candidate *candidate, json_t *pmus, bool selftest)
{
	const struct source *source = candidate->source;
	bool present = !source || json_array_size(pmus) > 0, usable = false, blocked;
	json_t *json = json_object();
	struct error err;

	if (present)
		usable = can_record(candidate->event, &err);
	blocked = present ? !usable : source->hidden && source->hidden(&err);
	json_object_set_new(json, "name", json_text(candidate->name));
	json_object_set_new(json, "title", json_text(candidate->title));
	json_object_set_new(json, "present", json_boolean(present));
	json_object_set_new(json, "usable", json_boolean(usable));
	json_object_set_new(json, "obstacle", json_obstacle(blocked ? &err : NULL));
	json_object_set_new(json, "pmus", pmus);
	if (selftest && usable)
		json_object_set_new(json, "selftest", selftest_run(candidate->event, !source));
	return json;
}

static void add_known_sources(json_t *list, const struct names *names, bool selftest)
{
	char event[80];
	struct pmu pmu;

	for (const struct source *const *source = sources; *source; source++) {
		struct candidate candidate = { (*source)->name, (*source)->title, *source, event };
		json_t *pmus = json_array();

		for (size_t i = 0; i < names->count; i++)
			if (source_of_pmu(names->names[i]) == *source &&
			    pmu_find(&pmu, kernel_pmu_folder(), names->names[i]))
				json_array_append_new(pmus, json_pmu(&pmu));
		text_format(event, sizeof(event), "%s//u", (*source)->name);
		json_array_append_new(list, json_source(&candidate, pmus, selftest));
	}
}

static void add_raw_sources(json_t *list, const struct names *names, bool selftest)
{
	char event[80];
	struct pmu pmu;

	for (size_t i = 0; i < names->count; i++) {
		struct candidate candidate = { pmu.name, raw_source.title, &raw_source, event };

		if (source_of_pmu(names->names[i]) ||
		    !pmu_find(&pmu, kernel_pmu_folder(), names->names[i]) ||
		    !plan_pmu_has_aux(&pmu))
			continue;
		text_format(event, sizeof(event), "%s//", pmu.name);
		json_array_append_new(
			list, json_source(&candidate, json_pack("[o]", json_pmu(&pmu)), selftest));
	}
}

static json_t *json_sources(bool selftest)
{
	static const struct candidate stacks = { "cpu-clock", "sampled stacks", NULL,
						 "cpu-clock:u" };
	struct names names = file_list("%s", kernel_pmu_folder());
	json_t *list = json_array();

	add_known_sources(list, &names, selftest);
	add_raw_sources(list, &names, selftest);
	json_array_append_new(list, json_source(&stacks, json_array(), selftest));
	names_free(&names);
	return list;
}

static json_t *json_privilege(const struct privileges *privileges, int refusal, enum need need)
{
	struct error err;

	if (refusal)
		refusal_of_privileges(privileges, need, &err);
	return json_pack("{sbso}", "allowed", !refusal, "obstacle",
			 json_obstacle(refusal ? &err : NULL));
}

json_t *survey_machine(bool selftest)
{
	const struct source *best = plan_default_source();
	struct utsname system = { 0 };
	json_t *json = json_object();
	struct privileges privileges;
	char cpu[128];

	uname(&system);
	privileges_find(&privileges);
	json_object_set_new(json, "version", json_text(AUXTOP_VERSION));
	json_object_set_new(json, "kernel", json_text(system.release));
	json_object_set_new(json, "arch", json_text(system.machine));
	json_object_set_new(json, "cpu", json_text(cpu_identity(cpu, sizeof(cpu)) ? cpu : NULL));
	json_object_set_new(json, "cpus", json_count((uint64_t)sysconf(_SC_NPROCESSORS_ONLN)));
	json_object_set_new(json, "page_size", json_count(kernel_page_size()));
	json_object_set_new(json, "uid", json_count(geteuid()));
	json_object_set_new(json, "paranoid",
			    privileges.paranoid == PARANOID_UNKNOWN
				    ? json_null()
				    : json_integer(privileges.paranoid));
	json_object_set_new(json, "locked_limit", json_count(privileges.locked_limit));
	json_object_set_new(json, "open_files_limit", json_count((uint64_t)sysconf(_SC_OPEN_MAX)));
	json_object_set_new(json, "most_frequency", json_count(privileges.max_frequency));
	json_object_set_new(json, "own_tasks",
			    json_privilege(&privileges, privileges.own_tasks, NEED_OWN_TASKS));
	json_object_set_new(json, "kernel_code",
			    json_privilege(&privileges, privileges.kernel, NEED_KERNEL));
	json_object_set_new(json, "whole_cpus",
			    json_privilege(&privileges, privileges.whole_cpus, NEED_WHOLE_CPUS));
	json_object_set_new(json, "default_source", json_text(best ? best->name : "cpu-clock"));
	json_object_set_new(json, "sources", json_sources(selftest));
	return json;
}
