#include "app/settings.h"

#include <getopt.h>
#include <stdlib.h>
#include <string.h>

#include "base/memory.h"
#include "base/text.h"
#include "base/units.h"
#include "capture/kernel.h"
#include "store/ring.h"

enum {
	OPTION_PER_THREAD = OPTION_NO_LETTER,
	OPTION_AUX_SAMPLE,
	OPTION_FILTER,
	OPTION_CALL_GRAPH,
	OPTION_ALL_USER,
	OPTION_ALL_KERNEL,
	OPTION_NO_SWITCHES,
	OPTION_BUFFER,
	OPTION_MODE,
	OPTION_WHOLE,
	OPTION_KEEP,
	OPTION_KEEP_COUNT,
	OPTION_MAX_FILES,
	OPTION_LEVEL,
	OPTION_DURATION,
	OPTION_ASCII,
	OPTION_NO_COLOR,
	OPTION_NO_MOUSE,
	OPTION_REFRESH,
	OPTION_ANYWAY,
	LARGEST_STACK = 65528,
};

const struct command_option recording_options[] = {
	{ "event", 'e', VALUE_NEEDED, "EVENT",
	  "what to record, as in perf: intel_pt//u, cpu-clock" },
	{ "filter", OPTION_FILTER, VALUE_NEEDED, "FILTER",
	  "an address filter for the event before" },
	{ "all-cpus", 'a', VALUE_NONE, NULL, "trace the whole machine (the default)" },
	{ "cpu", 'C', VALUE_NEEDED, "CPUS", "trace these CPUs: 0,2-5" },
	{ "pid", 'p', VALUE_NEEDED, "PIDS", "trace these processes, and what they start" },
	{ "tid", 't', VALUE_NEEDED, "TIDS", "trace these threads" },
	{ "per-thread", OPTION_PER_THREAD, VALUE_NONE, NULL,
	  "a buffer for each thread, not each CPU" },
	{ "no-inherit", 'i', VALUE_NONE, NULL, "do not follow new threads and processes" },
	{ "all-user", OPTION_ALL_USER, VALUE_NONE, NULL, "record user space only" },
	{ "all-kernel", OPTION_ALL_KERNEL, VALUE_NONE, NULL, "record the kernel only" },
	{ "no-switch-events", OPTION_NO_SWITCHES, VALUE_NONE, NULL, "leave context switches out" },
	{ "mode", OPTION_MODE, VALUE_NEEDED, "MODE", "snapshot (the default), sample or full" },
	{ "buffer", OPTION_BUFFER, VALUE_NEEDED, "SIZE", "of each buffer (4M)" },
	{ "mmap-pages", 'm', VALUE_NEEDED, "DATA[,AUX]",
	  "the rings' sizes, in pages or with a unit" },
	{ "snapshot", 'S', VALUE_OPTIONAL, "[e]SIZE",
	  "save the newest SIZE; with e, also at exit" },
	{ "whole", OPTION_WHOLE, VALUE_NONE, NULL, "save what earlier snapshots hold too" },
	{ "aux-sample", OPTION_AUX_SAMPLE, VALUE_OPTIONAL, "SIZE", "attach trace to samples (4K)" },
	{ "freq", 'F', VALUE_NEEDED, "HZ", "samples a second (4000), or max" },
	{ "count", 'c', VALUE_NEEDED, "PERIOD", "events between samples" },
	{ NULL, 'g', VALUE_NONE, NULL, "record call chains (sampled stacks always do)" },
	{ "call-graph", OPTION_CALL_GRAPH, VALUE_NEEDED, "HOW", "fp, dwarf[,SIZE] or no" },
	{ "output", 'o', VALUE_NEEDED, "DIR", "the ring (./" DEFAULT_RING ")" },
	{ "keep", OPTION_KEEP, VALUE_NEEDED, "SIZE", "the ring's quota (1G)" },
	{ "keep-count", OPTION_KEEP_COUNT, VALUE_NEEDED, "N", "the most snapshots in the ring" },
	{ "switch-max-files", OPTION_MAX_FILES, VALUE_NEEDED, "N", "the same, as perf spells it" },
	{ "level", OPTION_LEVEL, VALUE_NEEDED, "N", "zstd's level, 1 to 19 (3)" },
	{ "duration", OPTION_DURATION, VALUE_NEEDED, "TIME", "stop after this long" },
	{ "ascii", OPTION_ASCII, VALUE_NONE, NULL, "draw with ASCII only" },
	{ "no-color", OPTION_NO_COLOR, VALUE_NONE, NULL, "draw with no colours" },
	{ "no-mouse", OPTION_NO_MOUSE, VALUE_NONE, NULL, "leave the mouse to the terminal" },
	{ "refresh", OPTION_REFRESH, VALUE_NEEDED, "TIME", "between frames of the screen" },
	{ "quiet", 'q', VALUE_NONE, NULL, "print only errors" },
	{ "verbose", 'v', VALUE_NONE, NULL, "print details too" },
	/* perf's, for what auxtop does anyway. */
	{ "compression-level", 'z', VALUE_OPTIONAL, "N", NULL },
	{ "timestamp", 'T', VALUE_NONE, NULL, NULL },
	{ "period", 'P', VALUE_NONE, NULL, NULL },
	{ "no-buildid-cache", 'N', VALUE_NONE, NULL, NULL },
	{ "no-buildid", 'B', VALUE_NONE, NULL, NULL },
	{ "buildid-all", OPTION_ANYWAY, VALUE_NONE, NULL, NULL },
	{ "no-bpf-event", OPTION_ANYWAY, VALUE_NONE, NULL, NULL },
	{ "sample-cpu", OPTION_ANYWAY, VALUE_NONE, NULL, NULL },
	{ "switch-events", OPTION_ANYWAY, VALUE_NONE, NULL, NULL },
	{ "switch-output", OPTION_ANYWAY, VALUE_NONE, NULL, NULL },
	{ "overwrite", OPTION_ANYWAY, VALUE_NONE, NULL, NULL },
	{ "tail-synthesize", OPTION_ANYWAY, VALUE_NONE, NULL, NULL },
	{ "kcore", OPTION_ANYWAY, VALUE_NONE, NULL, NULL },
	{ 0 },
};

struct parser {
	struct settings *settings;
	char **argv;
};

static bool take_ids(const char *text, int32_t **ids, size_t *count, struct error *err)
{
	char *copy = must_strdup(text), *rest = copy;
	bool good = true;
	uint64_t id;

	for (const char *word; good && (word = strsep(&rest, ","));) {
		good = parse_count(word + strspn(word, " "), 1, INT32_MAX, &id, err);
		*ARRAY_ADD(*ids, *count) = (int32_t)id;
	}
	free(copy);
	return good;
}

/* A bare number counts pages; an empty one leaves the default. */
static bool take_pages(const char *text, uint64_t *size, struct error *err)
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

static bool take_mmap_pages(const char *text, struct wish *wish, struct error *err)
{
	char *copy = must_strdup(text), *aux = copy;
	bool good = take_pages(strsep(&aux, ","), &wish->data_size, err) &&
		    (!aux || take_pages(aux, &wish->buffer_size, err));

	free(copy);
	return good;
}

static bool choose_mode(struct wish *wish, enum mode mode, struct error *err)
{
	if (wish->mode_given && wish->mode != mode) {
		error_set_usage(err, "%s mode and %s mode cannot be used together",
				mode_name(wish->mode), mode_name(mode));
		return fail_remedy(err, "give only one of -S, --aux-sample and --mode");
	}
	wish->mode_given = true;
	wish->mode = mode;
	return true;
}

/* perf wants an optional size attached; one that follows is no command either, so take it. */
static const char *optional_size(const struct parser *parser, const char *value)
{
	struct error ignored;
	uint64_t size;

	if (!value && parser->argv[optind] && parse_size(parser->argv[optind], &size, &ignored))
		return parser->argv[optind++];
	return value ? value : "";
}

static bool take_snapshot(struct settings *settings, const char *value, struct error *err)
{
	settings->snapshot_on_exit |= *value == 'e';
	value += *value == 'e';
	return choose_mode(&settings->wish, MODE_SNAPSHOT, err) &&
	       (!*value || parse_capacity(value, &settings->wish.snapshot_size, err));
}

static bool take_mode(struct wish *wish, const char *value, struct error *err)
{
	enum mode mode;

	if (mode_parse(value, &mode))
		return choose_mode(wish, mode, err);
	error_set_usage(err, "there is no mode '%s'", value);
	return fail_remedy(err, "choose snapshot, sample or full");
}

static bool take_call_graph(struct wish *wish, const char *value, struct error *err)
{
	uint64_t stack = 0;

	if (strcmp(value, "fp") == 0 || strcmp(value, "no") == 0) {
		wish->call_graph = value[0] == 'f' ? CALL_GRAPH_FRAME_POINTERS : CALL_GRAPH_NONE;
		return true;
	}
	if (strcmp(value, "dwarf") == 0 ||
	    (text_starts(value, "dwarf,") && parse_capacity(value + 6, &stack, err) &&
	     stack <= 64 * KIB)) {
		wish->call_graph = CALL_GRAPH_DWARF;
		wish->stack_size = (uint32_t)min_u64(round_up(stack, 8), LARGEST_STACK);
		return true;
	}
	error_set_usage(err, "auxtop cannot record call chains by '%s'", value);
	return fail_remedy(err, "choose fp, dwarf, dwarf,SIZE with a size up to 64K, or no");
}

static bool take_filter(struct wish *wish, const char *value, struct error *err)
{
	char **filter, *before;

	if (!wish->event_count) {
		error_set_usage(err, "no event comes before it");
		return fail_remedy(err, "put it right after the -e that it is for");
	}
	filter = &wish->events[wish->event_count - 1].filter;
	before = *filter;
	*filter = before ? must_format("%s,%s", before, value) : must_strdup(value);
	free(before);
	return true;
}

static bool take_cpus(struct target *target, const char *value, struct error *err)
{
	target->has_cpus = true;
	/* An empty list is refused as any other bad one is. */
	return cpus_parse(*value ? value : " ", &target->cpus, err);
}

static bool take_time(const char *value, uint64_t least_ns, uint64_t *ns, struct error *err)
{
	if (!parse_duration(value, ns, err))
		return false;
	if (*ns >= least_ns)
		return true;
	error_set_usage(err, "'%s' is too short", value);
	return fail_remedy(err, "give %s or more", format_duration(least_ns).text);
}

static bool take_level(struct settings *settings, const char *value, struct error *err)
{
	uint64_t level;

	if (!parse_count(value, 1, RING_MOST_LEVEL, &level, err))
		return false;
	settings->level = (int)level;
	return true;
}

static bool *flag_of(struct settings *settings, int key)
{
	struct wish *wish = &settings->wish;
	const struct {
		int key;
		bool *flag;
	} flags[] = {
		{ 'a', &wish->target.all_cpus },
		{ 'i', &wish->target.no_inherit },
		{ OPTION_PER_THREAD, &wish->target.per_thread },
		{ OPTION_ALL_USER, &wish->user_only },
		{ OPTION_ALL_KERNEL, &wish->kernel_only },
		{ OPTION_NO_SWITCHES, &wish->no_switches },
		{ OPTION_WHOLE, &settings->whole },
		{ OPTION_ASCII, &settings->screen.ascii },
		{ OPTION_NO_COLOR, &settings->screen.no_color },
		{ OPTION_NO_MOUSE, &settings->screen.no_mouse },
	};

	for (size_t i = 0; i < COUNT_OF(flags); i++)
		if (flags[i].key == key)
			return flags[i].flag;
	return NULL;
}

/* The options that say what is recorded. */
static bool take_wish_option(struct parser *parser, int key, const char *value, struct error *err)
{
	struct wish *wish = &parser->settings->wish;

	switch (key) {
	case 'e':
		ARRAY_ADD(wish->events, wish->event_count)->text = value;
		return true;
	case OPTION_FILTER:
		return take_filter(wish, value, err);
	case 'C':
		return take_cpus(&wish->target, value, err);
	case 'p':
		return take_ids(value, &wish->target.pids, &wish->target.pid_count, err);
	case 't':
		return take_ids(value, &wish->target.tids, &wish->target.tid_count, err);
	case OPTION_MODE:
		return take_mode(wish, value, err);
	case OPTION_BUFFER:
		return parse_capacity(value, &wish->buffer_size, err);
	case 'm':
		return take_mmap_pages(value, wish, err);
	case 'S':
		return take_snapshot(parser->settings, optional_size(parser, value), err);
	case OPTION_AUX_SAMPLE:
		value = optional_size(parser, value);
		return choose_mode(wish, MODE_SAMPLE, err) &&
		       (!*value || parse_capacity(value, &wish->sample_size, err));
	case 'F':
		wish->frequency = INT64_MAX;
		return !strcmp(value, "max") ||
		       parse_count(value, 1, INT32_MAX, &wish->frequency, err);
	case 'c':
		return parse_count(value, 1, INT64_MAX, &wish->period, err);
	case 'g':
		if (wish->call_graph == CALL_GRAPH_DEFAULT)
			wish->call_graph = CALL_GRAPH_FRAME_POINTERS;
		return true;
	case OPTION_CALL_GRAPH:
		return take_call_graph(wish, value, err);
	default:
		return true;
	}
}

static bool take_option(void *context, int key, const char *value, struct error *err)
{
	struct parser *parser = context;
	struct settings *settings = parser->settings;
	bool *flag = flag_of(settings, key);

	if (flag)
		*flag = true;
	switch (key) {
	case 'o':
		settings->ring = value;
		return true;
	case OPTION_KEEP:
		return parse_capacity(value, &settings->keep_bytes, err);
	case OPTION_KEEP_COUNT:
	case OPTION_MAX_FILES:
		return parse_count(value, 1, UINT32_MAX, &settings->keep_count, err);
	case OPTION_LEVEL:
	case 'z':
		return !value || take_level(settings, value, err);
	case OPTION_DURATION:
		return take_time(value, NS_PER_MS, &settings->duration_ns, err);
	case OPTION_REFRESH:
		return take_time(value, 10 * NS_PER_MS, &settings->screen.refresh_ns, err);
	case 'q':
	case 'v':
		settings->verbosity = key == 'v' ? 1 : -1;
		return true;
	default:
		return take_wish_option(parser, key, value, err);
	}
}

static bool refuse_pair(const char *first, const char *second, struct error *err)
{
	error_set_usage(err, "%s and %s cannot be used together", first, second);
	return fail_remedy(err, "give only one of them");
}

bool settings_parse(const struct command *command, int argc, char **argv, struct settings *settings,
		    struct error *err)
{
	struct parser parser = { settings, argv };
	struct operands operands;

	*settings = (struct settings){ .ring = DEFAULT_RING,
				       .keep_bytes = GIB,
				       .level = RING_DEFAULT_LEVEL };
	if (!command_parse(command, argc, argv, take_option, &parser, &operands, err))
		return false;
	settings->command = operands.count ? operands.words : NULL;
	if (settings->wish.frequency && settings->wish.period)
		return refuse_pair("-F", "-c", err);
	if (settings->wish.user_only && settings->wish.kernel_only)
		return refuse_pair("--all-user", "--all-kernel", err);
	return true;
}

void settings_free(struct settings *settings)
{
	for (size_t i = 0; i < settings->wish.event_count; i++)
		free(settings->wish.events[i].filter);
	free(settings->wish.events);
	free(settings->wish.target.pids);
	free(settings->wish.target.tids);
}
