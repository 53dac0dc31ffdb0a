/* The options of a recording, as --help shows them. */
#include "app/recording_options.h"

#include "app/settings.h"

#define SCREEN_OPTIONS                                                                             \
	{ "ascii", OPTION_ASCII, VALUE_NONE, NULL, "draw with ASCII only" },                       \
		{ "no-color", OPTION_NO_COLOR, VALUE_NONE, NULL, "draw with no colours" },         \
		{ "no-mouse", OPTION_NO_MOUSE, VALUE_NONE, NULL,                                   \
		  "leave the mouse to the terminal" },                                             \
	{                                                                                          \
		"refresh", OPTION_REFRESH, VALUE_NEEDED, "TIME", "between frames of the screen"    \
	}

const struct command_option screen_options[] = { SCREEN_OPTIONS, { 0 } };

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
	{ "trigger", OPTION_TRIGGER, VALUE_NEEDED, "SPEC",
	  "take snapshots: slow:2ms:NAME, every:1s, crash" },
	{ "warm-up", OPTION_WARM_UP, VALUE_NEEDED, "TIME",
	  "suppress triggers for this long at first" },
	{ "cool-down", OPTION_COOL_DOWN, VALUE_NEEDED, "TIME",
	  "and for this long after each firing" },
	{ "max-firings", OPTION_MAX_FIRINGS, VALUE_NEEDED, "N", "and after this many" },
	{ "trigger-delay", OPTION_TRIGGER_DELAY, VALUE_NEEDED, "TIME",
	  "wait, to see what followed a call" },
	{ "keep-worst", OPTION_KEEP_WORST, VALUE_NONE, NULL,
	  "in a full ring, the slowest calls stay" },
	{ "return-probes", OPTION_RETURN_PROBES, VALUE_NONE, NULL,
	  "use them where exits cannot be found" },
	{ "on-snapshot", OPTION_ON_SNAPSHOT, VALUE_NEEDED, "CMD",
	  "run this for each, with $AUXTOP_FILE set" },
	{ "control", OPTION_CONTROL, VALUE_NEEDED, "fifo:CTL[,ACK]",
	  "take perf's commands; also fd:" },
	{ "delay", 'D', VALUE_NEEDED, "MS", "start paused for this long; -1: until resumed" },
	{ "detach", OPTION_DETACH, VALUE_NONE, NULL, "record only: go into the background" },
	SCREEN_OPTIONS,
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
