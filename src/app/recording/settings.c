/* Parses the command line of a recording into its settings. */
#include "app/recording/settings.h"

#include <getopt.h>
#include <stdlib.h>
#include <string.h>

#include "app/recording/recording_options.h"
#include "base/memory.h"
#include "base/text.h"
#include "base/units.h"
#include "capture/system/kernel.h"
#include "store/ring/ring.h"

#define IDS_REMEDY "give numeric IDs with commas between them, as 'pgrep -d, NAME' prints them"

enum {
	MAX_STACK_BYTES = 65528
};

struct parser {
	struct settings *settings;
	char **argv;
};

static bool parse_ids(const char *text, int32_t **ids, size_t *count, struct error *err)
{
	char *copy = must_strdup(text), *rest = copy;
	bool good = true;
	uint64_t id;

	for (const char *word; good && (word = strsep(&rest, ","));) {
		good = parse_count(word + strspn(word, " "), 1, INT32_MAX, &id, err);
		*ARRAY_ADD(*ids, *count) = (int32_t)id;
	}
	free(copy);
	return good || fail_remedy(err, IDS_REMEDY);
}

/* A number without a unit counts pages. An empty string keeps the default. */
static bool parse_pages(const char *text, uint64_t *size, struct error *err)
{
	if (!*text)
		return true;
	if (text[strspn(text, "0123456789")])
		return parse_capacity(text, size, err);
	if (!parse_count(text, 1, UINT32_MAX, size, err))
		return false;
	*size *= kernel_page_size();
	return true;
}

static bool parse_mmap_pages(const char *text, struct record_options *options, struct error *err)
{
	char *copy = must_strdup(text), *aux = copy;
	bool good = parse_pages(strsep(&aux, ","), &options->data_size, err) &&
		    (!aux || parse_pages(aux, &options->buffer_size, err));

	free(copy);
	return good;
}

static bool choose_mode(struct record_options *options, enum mode mode, struct error *err)
{
	if (options->mode_given && options->mode != mode) {
		error_set_usage(err, "%s mode and %s mode cannot be used together",
				mode_name(options->mode), mode_name(mode));
		return fail_remedy(err, "give only one of -S, --aux-sample and --mode");
	}
	options->mode_given = true;
	options->mode = mode;
	return true;
}

/*
 * perf requires an optional size to be attached to its option. A size in the next word cannot be a
 * command, so accept that too.
 */
static const char *optional_size(const struct parser *parser, const char *value)
{
	struct error ignored;
	uint64_t size;

	if (!value && parser->argv[optind] && parse_size(parser->argv[optind], &size, &ignored))
		return parser->argv[optind++];
	return value ? value : "";
}

static bool parse_snapshot(struct settings *settings, const char *value, struct error *err)
{
	settings->snapshot_on_exit |= *value == 'e';
	value += *value == 'e';
	return choose_mode(&settings->options, MODE_SNAPSHOT, err) &&
	       (!*value || parse_capacity(value, &settings->options.snapshot_size, err));
}

static bool parse_mode(struct record_options *options, const char *value, struct error *err)
{
	enum mode mode;

	if (mode_parse(value, &mode))
		return choose_mode(options, mode, err);
	error_set_usage(err, "there is no mode '%s'", value);
	return fail_remedy(err, "choose snapshot, sample or full");
}

static bool parse_call_graph(struct record_options *options, const char *value, struct error *err)
{
	bool is_auto = text_starts(value, "auto");
	const char *rest = value + (is_auto ? 4 : text_starts(value, "dwarf") ? 5 : 0);
	uint64_t stack = 0;

	if (strcmp(value, "fp") == 0 || strcmp(value, "no") == 0) {
		options->call_graph = value[0] == 'f' ? CALL_GRAPH_FRAME_POINTERS : CALL_GRAPH_NONE;
		return true;
	}
	if (rest != value && (!*rest || (*rest == ',' && parse_capacity(rest + 1, &stack, err) &&
					 stack <= 64 * KIB))) {
		options->call_graph = is_auto ? CALL_GRAPH_AUTO : CALL_GRAPH_DWARF;
		options->stack_size = (uint32_t)min_u64(round_up(stack, 8), MAX_STACK_BYTES);
		return true;
	}
	error_set_usage(err, "'%s' is not a supported call-graph method", value);
	return fail_remedy(
		err,
		"choose fp, dwarf, auto or no; dwarf,SIZE and auto,SIZE take a size up to 64K");
}

static bool parse_filter(struct record_options *options, const char *value, struct error *err)
{
	char **filter, *before;

	if (!options->event_count) {
		error_set_usage(err, "no event comes before it");
		return fail_remedy(err, "put it right after the -e that it is for");
	}
	filter = &options->events[options->event_count - 1].filter;
	before = *filter;
	*filter = before ? must_format("%s,%s", before, value) : must_strdup(value);
	free(before);
	return true;
}

static bool parse_cpus(struct target *target, const char *value, struct error *err)
{
	target->has_cpus = true;
	/* cpus_parse() accepts an empty list, so pass a blank to get the usual error. */
	return cpus_parse(*value ? value : " ", &target->cpus, err);
}

/* perf takes a name for each event, so it is usual to repeat one: "-G web,web". */
static bool parse_cgroup(struct target *target, const char *value, struct error *err)
{
	char *copy = must_strdup(value), *rest = copy;
	bool good = true, single = true;

	for (const char *name; good && single && (name = strsep(&rest, ","));) {
		struct cgroup *earlier = target->cgroup;

		target->cgroup = cgroup_find(name, err);
		good = target->cgroup != NULL;
		single = name[0] && (!good || !earlier || earlier->inode == target->cgroup->inode);
		cgroup_free(earlier);
	}
	free(copy);
	if (single)
		return good;
	error_set_usage(err, "all events must have one and the same cgroup");
	return fail_remedy(err, "name a cgroup above them all, or start a recording for each");
}

static bool parse_time(const char *value, uint64_t min_ns, uint64_t *ns, struct error *err)
{
	if (!parse_duration(value, ns, err))
		return false;
	if (*ns >= min_ns)
		return true;
	error_set_usage(err, "'%s' is too short", value);
	return fail_remedy(err, "give %s or more", format_duration(min_ns).text);
}

static bool parse_level(struct settings *settings, const char *value, struct error *err)
{
	uint64_t level;

	if (!parse_count(value, 1, RING_MAX_LEVEL, &level, err))
		return false;
	settings->level = (int)level;
	return true;
}

static bool parse_trigger(struct settings *settings, const char *value, struct error *err)
{
	struct trigger_spec spec;

	if (!trigger_parse(value, &spec, err))
		return false;
	*ARRAY_ADD(settings->triggers, settings->trigger_count) = value;
	settings->has_function_triggers |= trigger_is_on_function(&spec);
	return true;
}

static bool parse_probe(struct trigger_policy *policy, const char *value, struct error *err)
{
	static const char *const names[] = {
		[PROBE_AUTO] = "auto", [PROBE_BREAKPOINT] = "breakpoint", [PROBE_UPROBE] = "uprobe"
	};

	for (size_t i = 0; i < COUNT_OF(names); i++) {
		if (strcmp(value, names[i]) == 0) {
			policy->probe = (enum probe_choice)i;
			return true;
		}
	}
	error_set_usage(err, "'%s' is not a kind of probe", value);
	return fail_remedy(err, "choose auto, breakpoint or uprobe");
}

static bool parse_start_delay(struct settings *settings, const char *value, struct error *err)
{
	uint64_t ms = 0;

	if (strcmp(value, "-1") != 0 && !parse_count(value, 0, INT32_MAX, &ms, err))
		return false;
	settings->options.start_paused = ms || value[0] == '-';
	settings->start_delay_ns = ms * NS_PER_MS;
	return true;
}

bool settings_parse_screen_option(void *context, int key, const char *value, struct error *err)
{
	struct screen_settings *screen = context;

	screen->ascii |= key == OPTION_ASCII;
	screen->no_color |= key == OPTION_NO_COLOR;
	screen->no_mouse |= key == OPTION_NO_MOUSE;
	return key != OPTION_REFRESH || parse_time(value, 10 * NS_PER_MS, &screen->refresh_ns, err);
}

static void set_flag(struct settings *settings, int key)
{
	struct record_options *options = &settings->options;
	const struct {
		int key;
		bool *flag;
	} flags[] = {
		{ 'a', &options->target.all_cpus },
		{ 'i', &options->target.no_inherit },
		{ OPTION_PER_THREAD, &options->target.per_thread },
		{ OPTION_ALL_USER, &options->user_only },
		{ OPTION_ALL_KERNEL, &options->kernel_only },
		{ OPTION_NO_SWITCHES, &options->no_switches },
		{ OPTION_WHOLE, &settings->whole },
		{ OPTION_FREEZE, &options->freezes },
		{ OPTION_KEEP_WORST, &settings->keep_worst },
		{ OPTION_RETURN_PROBES, &settings->policy.return_probes },
		{ OPTION_DETACH, &settings->detach },
		{ OPTION_FOLLOW_DAEMONS, &settings->follow_daemons },
		{ OPTION_NO_FOLLOW_DAEMONS, &settings->no_follow_daemons },
	};

	for (size_t i = 0; i < COUNT_OF(flags); i++)
		if (flags[i].key == key)
			*flags[i].flag = true;
}

/* Handles the options that select what is recorded. */
static bool handle_record_option(struct parser *parser, int key, const char *value,
				 struct error *err)
{
	struct record_options *options = &parser->settings->options;

	switch (key) {
	case 'e':
		ARRAY_ADD(options->events, options->event_count)->text = value;
		return true;
	case OPTION_FILTER:
		return parse_filter(options, value, err);
	case OPTION_NO_WAITS:
		options->waits = false;
		return true;
	case OPTION_NO_TITLES:
		options->titles = false;
		return true;
	case 'C':
		return parse_cpus(&options->target, value, err);
	case 'G':
		return parse_cgroup(&options->target, value, err);
	case 'p':
		return parse_ids(value, &options->target.pids, &options->target.pid_count, err);
	case 't':
		return parse_ids(value, &options->target.tids, &options->target.tid_count, err);
	case OPTION_MODE:
		return parse_mode(options, value, err);
	case OPTION_BUFFER:
		return parse_capacity(value, &options->buffer_size, err);
	case 'm':
		return parse_mmap_pages(value, options, err);
	case 'S':
		return parse_snapshot(parser->settings, optional_size(parser, value), err);
	case OPTION_AUX_SAMPLE:
		value = optional_size(parser, value);
		return choose_mode(options, MODE_SAMPLE, err) &&
		       (!*value || parse_capacity(value, &options->sample_size, err));
	case 'F':
		return parse_frequency(value, &options->frequency, err);
	case 'c':
		return parse_count(value, 1, INT64_MAX, &options->period, err);
	case 'g':
		if (options->call_graph == CALL_GRAPH_DEFAULT)
			options->call_graph = CALL_GRAPH_FRAME_POINTERS;
		return true;
	case OPTION_CALL_GRAPH:
		return parse_call_graph(options, value, err);
	default:
		return true;
	}
}

static bool handle_option(void *context, int key, const char *value, struct error *err)
{
	struct parser *parser = context;
	struct settings *settings = parser->settings;

	set_flag(settings, key);
	switch (key) {
	case 'o':
		return command_parse_ring(value, &settings->ring, err);
	case OPTION_SWITCH_OUTPUT:
		if (!value || strcmp(value, "signal") == 0)
			return true;
		error_set_usage(err, "'%s' is not supported; use a trigger instead", value);
		return fail_remedy(err, "for a time, write --trigger every:10s --trigger exit; "
					"for a size, --trigger fill:50%%");
	case OPTION_KEEP:
		return parse_capacity(value, &settings->keep_bytes, err);
	case OPTION_KEEP_COUNT:
	case OPTION_MAX_FILES:
		return parse_count(value, 1, UINT32_MAX, &settings->keep_count, err);
	case OPTION_LEVEL:
	case 'z':
		return !value || parse_level(settings, value, err);
	case OPTION_DURATION:
		return parse_time(value, NS_PER_MS, &settings->duration_ns, err);
	case OPTION_TRIGGER:
		return parse_trigger(settings, value, err);
	case OPTION_PROBE:
		return parse_probe(&settings->policy, value, err);
	case OPTION_PROBE_BUDGET:
		return parse_percent(value, &settings->policy.budget_ppm, err);
	case OPTION_WARM_UP:
		return parse_duration(value, &settings->policy.warm_up_ns, err);
	case OPTION_COOL_DOWN:
		return parse_duration(value, &settings->policy.cool_down_ns, err);
	case OPTION_TRIGGER_DELAY:
		return parse_duration(value, &settings->policy.delay_ns, err);
	case OPTION_TRIGGER_STRING:
		return parse_count(value, 1, MAX_ARGUMENTS, &settings->policy.string_number, err);
	case OPTION_MAX_FIRINGS:
		return parse_count(value, 1, INT64_MAX, &settings->policy.max, err);
	case OPTION_ON_SNAPSHOT:
	case OPTION_CONTROL:
		*(key == OPTION_CONTROL ? &settings->control : &settings->on_snapshot) = value;
		return true;
	case 'D':
		return parse_start_delay(settings, value, err);
	case 'q':
	case 'v':
		settings->verbosity = key == 'v' ? 1 : -1;
		return true;
	default:
		return settings_parse_screen_option(&settings->screen, key, value, err) &&
		       handle_record_option(parser, key, value, err);
	}
}

bool settings_parse(const struct command *command, int argc, char **argv, struct settings *settings,
		    struct error *err)
{
	struct parser parser = { settings, argv };
	struct operands operands;

	*settings = (struct settings){ .ring = DEFAULT_RING,
				       .options.titles = true,
				       .options.waits = true,
				       .keep_bytes = GIB,
				       .level = RING_DEFAULT_LEVEL };
	if (!command_parse(command, argc, argv, handle_option, &parser, &operands, err))
		return false;
	settings->command = operands.count ? operands.words : NULL;
	/* The shell splits "-p $(pidof NAME)" into several words. */
	if (settings->command &&
	    (settings->options.target.pid_count || settings->options.target.tid_count) &&
	    operands.words[0][0] && !operands.words[0][strspn(operands.words[0], "0123456789")]) {
		error_set(err, "'%s' looks like another ID, and was not run as a command",
			  operands.words[0]);
		return fail_remedy(err, IDS_REMEDY);
	}
	if (settings->detach && !command->name[0]) {
		error_set_usage(err, "the live screen cannot go into the background");
		return fail_remedy(err, "use 'auxtop record --detach', then 'auxtop attach'");
	}
	if (settings->options.target.cgroup && !target_is_cpu_wide(&settings->options.target))
		return command_fail_conflict("-G", settings->options.target.pid_count ? "-p" : "-t",
					     err);
	if (settings->options.frequency && settings->options.period)
		return command_fail_conflict("-F", "-c", err);
	if (settings->options.user_only && settings->options.kernel_only)
		return command_fail_conflict("--all-user", "--all-kernel", err);
	return true;
}

void settings_free(struct settings *settings)
{
	for (size_t i = 0; i < settings->options.event_count; i++)
		free(settings->options.events[i].filter);
	free(settings->triggers);
	free(settings->options.events);
	free(settings->options.target.pids);
	free(settings->options.target.tids);
	cgroup_free(settings->options.target.cgroup);
}
