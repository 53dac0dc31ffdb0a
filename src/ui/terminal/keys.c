#include "ui/terminal/keys.h"

#include <curses.h>

#include "base/numbers.h"
#include "base/text.h"

/* clang-format off */
const struct binding bindings[] = {
	{ SCOPE_RECORDING, { 's' }, ACTION_SNAPSHOT, "Take a snapshot", { "s", "snap", 1 } },
	{ SCOPE_RECORDING, { 'S' }, ACTION_WHOLE_SNAPSHOT,
	  "Take a whole-buffer snapshot", { 0 } },
	{ SCOPE_RECORDING, { '+' }, ACTION_GROW_BUFFER,
	  "Double the buffer size", { "+-", "buffer", 4 } },
	{ SCOPE_RECORDING, { '-' }, ACTION_SHRINK_BUFFER, "Halve the buffer size", { 0 } },
	{ SCOPE_RECORDING, { '<' }, ACTION_SHRINK_SNAPSHOT,
	  "Halve the snapshot size", { "<>", "snapshot", 5 } },
	{ SCOPE_RECORDING, { '>' }, ACTION_GROW_SNAPSHOT, "Double the snapshot size", { 0 } },
	{ SCOPE_RECORDING, { '[' }, ACTION_SHRINK_SAMPLE,
	  "Halve the sample size or sampling rate", { "[]", "sample", 6 } },
	{ SCOPE_RECORDING, { ']' }, ACTION_GROW_SAMPLE,
	  "Double the sample size or sampling rate", { 0 } },
	{ SCOPE_RECORDING, { '=' }, ACTION_TYPE_SETTING,
	  "Type a size, rate or mode", { "=", "set", 10 } },
	{ SCOPE_RECORDING, { 'm' }, ACTION_MODE, "Go to the next mode", { "m", "mode", 9 } },
	{ SCOPE_RECORDING, { 'z' }, ACTION_PAUSE, "Pause or resume tracing", { "z", "pause", 8 } },
	{ SCOPE_RECORDING, { 't' }, ACTION_TRIGGERS,
	  "List, add and remove triggers", { "t", "triggers", 7 } },

	{ SCOPE_LIVE, { '\n' }, ACTION_OPEN, "Open the selected buffer", { "Enter", "open", 7 } },
	{ SCOPE_LIVE, { 'v' }, ACTION_LAYOUT,
	  "Switch between table and heat map", { "v", "map/table", 11 } },
	{ SCOPE_LIVE, { 'o' }, ACTION_SORT,
	  "Sort or shade by the next column", { "o", "sort", 12 } },
	{ SCOPE_LIVE, { 'r' }, ACTION_REVERSE, "Reverse the order", { 0 } },
	{ SCOPE_LIVE, { 'i' }, ACTION_HIDE, "Hide or show idle buffers", { "i", "idle", 13 } },

	{ SCOPE_BUFFER, { KEY_LEFT, 'h' }, ACTION_LEFT,
	  "Show the previous buffer", { "hl", "other buffers", 3 } },
	{ SCOPE_BUFFER, { KEY_RIGHT, 'l' }, ACTION_RIGHT, "Show the next buffer", { 0 } },
	{ SCOPE_BUFFER, { ESCAPE_KEY }, ACTION_BACK, NULL, { "Esc", "back", 2 } },

	{ SCOPE_TRIGGERS, { 'a' }, ACTION_ADD,
	  "Add a trigger on a function of the target", { "a", "add", 1 } },
	{ SCOPE_TRIGGERS, { 'A' }, ACTION_ADD_TYPED,
	  "Type a trigger of any kind", { "A", "type", 2 } },
	{ SCOPE_TRIGGERS, { 'd' }, ACTION_DELETE, "Remove the trigger", { "d", "remove", 2 } },
	{ SCOPE_TRIGGERS, { ESCAPE_KEY }, ACTION_BACK, NULL, { "Esc", "back", 3 } },

	{ SCOPE_FUNCTION_PICKER, { '/' }, ACTION_SEARCH,
	  "Filter the functions by name", { "/", "search", 1 } },
	{ SCOPE_FUNCTION_PICKER, { '\n' }, ACTION_OPEN,
	  "Set a trigger on the function", { "Enter", "choose", 1 } },
	{ SCOPE_FUNCTION_PICKER, { ESCAPE_KEY }, ACTION_BACK, NULL, { "Esc", "back", 3 } },

	{ SCOPE_SNAPSHOTS, { '\n' }, ACTION_OPEN,
	  "Open the snapshot, or the marked range", { "Enter", "open", 1 } },
	{ SCOPE_SNAPSHOTS, { 'a' }, ACTION_LOOK_BACK,
	  "Open it joined with adjoining earlier ones", { "a", "adjoining", 12 } },
	{ SCOPE_SNAPSHOTS, { 'v' }, ACTION_MARK,
	  "Start or cancel a range to open as one", { "v", "range", 12 } },
	{ SCOPE_SNAPSHOTS, { 'c' }, ACTION_COMPARE,
	  "Mark as good, or compare with the good one", { "c", "compare", 2 } },
	{ SCOPE_SNAPSHOTS, { '/' }, ACTION_SEARCH,
	  "Filter the snapshots by text", { "/", "search", 3 } },
	{ SCOPE_SNAPSHOTS, { 'o' }, ACTION_SORT, "Sort by the next column", { "o", "sort", 11 } },
	{ SCOPE_SNAPSHOTS, { 'r' }, ACTION_REVERSE, "Reverse the order", { 0 } },
	{ SCOPE_SNAPSHOTS, { 'e' }, ACTION_EXPORT, "Export to a file", { "e", "export", 4 } },
	{ SCOPE_SNAPSHOTS, { 'p' }, ACTION_PIN, "Pin or unpin the snapshot", { "p", "pin", 2 } },
	{ SCOPE_SNAPSHOTS, { 'n' }, ACTION_NOTE, "Edit its note", { "n", "note", 3 } },
	{ SCOPE_SNAPSHOTS, { 'd' }, ACTION_DELETE,
	  "Delete it, after asking", { "d", "delete", 3 } },

	{ SCOPE_LOG, { '/' }, ACTION_SEARCH,
	  "Filter the lines by text", { "/", "search", 2 } },
	{ SCOPE_LOG, { 'i' }, ACTION_HIDE,
	  "Hide or show the command's output", { "i", "output", 3 } },

	{ SCOPE_WHY, { '\n' }, ACTION_OPEN,
	  "Go to the cause, the culprit or the code", { "Enter", "go there", 1 } },
	{ SCOPE_WHY, { KEY_LEFT, 'h' }, ACTION_LEFT,
	  "Show the previous stall", { "hl", "other stalls", 12 } },
	{ SCOPE_WHY, { KEY_RIGHT, 'l' }, ACTION_RIGHT, "Show the next stall", { 0 } },

	{ SCOPE_OVERVIEW, { '\n' }, ACTION_OPEN,
	  "Go to the trigger in the timeline", { "Enter", "timeline", 2 } },

	{ SCOPE_TABLE, { '\n' }, ACTION_OPEN,
	  "Open callers and callees, or the code", { "Enter", "open", 1 } },
	{ SCOPE_TABLE, { 'o' }, ACTION_SORT, "Sort by the next column", { "o", "sort", 4 } },
	{ SCOPE_TABLE, { 'r' }, ACTION_REVERSE, "Reverse the order", { 0 } },

	{ SCOPE_FLAME, { '\n' }, ACTION_OPEN,
	  "Zoom to the frame; then open its code", { "Enter", "zoom", 1 } },

	{ SCOPE_TIMELINE, { '\n' }, ACTION_OPEN,
	  "Zoom to the call; then open its code", { "Enter", "fit", 3 } },
	{ SCOPE_TIMELINE, { 'i' }, ACTION_ZOOM_IN, "Zoom in", { "io", "zoom", 1 } },
	{ SCOPE_TIMELINE, { 'o' }, ACTION_ZOOM_OUT, "Zoom out", { 0 } },
	{ SCOPE_TIMELINE, { ',' }, ACTION_PAN_LEFT, "Pan to an earlier time", { ",.", "pan", 4 } },
	{ SCOPE_TIMELINE, { '.' }, ACTION_PAN_RIGHT, "Pan to a later time", { 0 } },
	{ SCOPE_TIMELINE, { '0' }, ACTION_SHOW_ALL, "Show the whole time range", { "0", "all", 5 } },
	{ SCOPE_TIMELINE, { '!' }, ACTION_SHOW_TRIGGER, "Go to the trigger", { "!", "trigger", 6 } },
	{ SCOPE_TIMELINE, { 'w' }, ACTION_WAKER,
	  "Go to the thread that ended the wait", { "w", "waker", 4 } },

	{ SCOPE_CODE, { '\n' }, ACTION_OPEN, "Follow a jump or a call", { "Enter", "follow", 3 } },
	{ SCOPE_CODE, { 'v' }, ACTION_LAYOUT,
	  "Switch between instructions and source", { "v", "source", 2 } },
	{ SCOPE_CODE, { 'H' }, ACTION_HOTTEST,
	  "Go to the next hottest line", { "H", "hottest", 2 } },

	{ SCOPE_MEMORY, { 'v' }, ACTION_LAYOUT,
	  "Switch between instructions and addresses", { "v", "code/data", 2 } },

	{ SCOPE_PACKETS, { ':' }, ACTION_GO_TO, "Go to an offset", { ":", "offset", 2 } },
	{ SCOPE_PACKETS, { 'y' }, ACTION_NEXT_SYNC,
	  "Go to the next sync point", { "yY", "sync", 2 } },
	{ SCOPE_PACKETS, { 'Y' }, ACTION_PREVIOUS_SYNC, "Go to the previous sync point", { 0 } },
	{ SCOPE_PACKETS, { 'e' }, ACTION_NEXT_ERROR, "Go to the next error", { "eE", "error", 2 } },
	{ SCOPE_PACKETS, { 'E' }, ACTION_PREVIOUS_ERROR, "Go to the previous error", { 0 } },
	{ SCOPE_PACKETS, { KEY_LEFT, 'h' }, ACTION_LEFT,
	  "Show the previous buffer", { "hl", "buffer", 3 } },
	{ SCOPE_PACKETS, { KEY_RIGHT, 'l' }, ACTION_RIGHT, "Show the next buffer", { 0 } },

	{ SCOPE_COMPARE, { 'e' }, ACTION_EXPORT,
	  "Export the comparison as JSON", { "e", "export", 4 } },

	{ SCOPE_PROFILE, { 'f' }, ACTION_STALL_ONLY,
	  "Show only the stall, or everything", { "f", "stall", 2 } },
	{ SCOPE_PROFILE, { 'w' }, ACTION_WALL_CLOCK,
	  "Weigh by wall-clock time, with the waits", { "w", "waits", 2 } },

	{ SCOPE_FUNCTION, { 'a' }, ACTION_CODE, "Open its code", { "a", "code", 3 } },
	{ SCOPE_FUNCTION, { 'L' }, ACTION_LONGEST,
	  "Go to its longest call in the timeline", { "L", "longest", 2 } },

	{ SCOPE_BROWSER, { '/' }, ACTION_SEARCH, "Search for text", { "/", "search", 3 } },
	{ SCOPE_BROWSER, { 'n' }, ACTION_NEXT_MATCH, "Go to the next match", { "nN", "match", 13 } },
	{ SCOPE_BROWSER, { 'N' }, ACTION_PREVIOUS_MATCH, "Go to the previous match", { 0 } },
	{ SCOPE_BROWSER, { 'T' }, ACTION_THREADS,
	  "List the threads, and filter by one", { "T", "threads", 5 } },
	{ SCOPE_BROWSER, { 'u' }, ACTION_UNIT,
	  "Switch between time and counts", { "u", "unit", 11 } },
	{ SCOPE_BROWSER, { 'x' }, ACTION_STOP, "Stop decoding, or start again", { 0 } },
	{ SCOPE_BROWSER, { ESCAPE_KEY }, ACTION_BACK, NULL, { "Esc", "back", 1 } },

	{ SCOPE_HELP, { ESCAPE_KEY }, ACTION_BACK, NULL, { "Esc", "back", 0 } },

	{ SCOPE_ANY, { '\t' }, ACTION_NEXT_TAB, "Go to the next view", { "Tab", "view", 7 } },
	{ SCOPE_ANY, { KEY_BTAB }, ACTION_PREVIOUS_TAB, "Go to the previous view", { 0 } },
	{ SCOPE_ANY, { ESCAPE_KEY }, ACTION_BACK, "Go back, cancel, or dismiss a message", { 0 } },
	{ SCOPE_ANY, { KEY_UP, 'k' }, ACTION_UP, "Move up", { 0 } },
	{ SCOPE_ANY, { KEY_DOWN, 'j' }, ACTION_DOWN, "Move down", { 0 } },
	{ SCOPE_ANY, { KEY_LEFT, 'h' }, ACTION_LEFT, "Move left", { 0 } },
	{ SCOPE_ANY, { KEY_RIGHT, 'l' }, ACTION_RIGHT, "Move right", { 0 } },
	{ SCOPE_ANY, { KEY_PPAGE, CONTROL('B') }, ACTION_PAGE_UP, "Move up a page", { 0 } },
	{ SCOPE_ANY, { KEY_NPAGE, CONTROL('F') }, ACTION_PAGE_DOWN, "Move down a page", { 0 } },
	{ SCOPE_ANY, { KEY_HOME, 'g' }, ACTION_FIRST, "Move to the top", { 0 } },
	{ SCOPE_ANY, { KEY_END, 'G' }, ACTION_LAST, "Move to the bottom", { 0 } },
	{ SCOPE_ANY, { CONTROL('L') }, ACTION_REDRAW, "Redraw the screen", { 0 } },
	{ SCOPE_ANY, { CONTROL('Z') }, ACTION_SUSPEND, "Suspend auxtop, pausing the trace", { 0 } },
	{ SCOPE_ANY, { '?', KEY_F(1) }, ACTION_HELP, "Show or close the help", { "?", "help", 0 } },
	{ SCOPE_ANY, { 'q', KEY_F(10) }, ACTION_QUIT, "Quit", { "q", "quit", 0 } },
	{ 0 },
};
/* clang-format on */

enum action key_action(int key, unsigned scopes)
{
	for (const struct binding *binding = bindings; key && binding->action; binding++) {
		for (size_t i = 0; i < COUNT_OF(binding->keys); i++) {
			if (binding->keys[i] == key && (binding->scope & scopes))
				return binding->action;
		}
	}
	return ACTION_NONE;
}

static void append_key_name(char *out, size_t size, int key)
{
	static const struct {
		int key;
		const char *name;
	} names[] = {
		{ '\t', "Tab" },       { KEY_BTAB, "Shift-Tab" }, { '\n', "Enter" },
		{ ESCAPE_KEY, "Esc" }, { KEY_UP, "Up" },          { KEY_DOWN, "Down" },
		{ KEY_LEFT, "Left" },  { KEY_RIGHT, "Right" },    { KEY_PPAGE, "PgUp" },
		{ KEY_NPAGE, "PgDn" }, { KEY_HOME, "Home" },      { KEY_END, "End" },
	};

	for (size_t i = 0; i < COUNT_OF(names); i++) {
		if (names[i].key == key) {
			text_append(out, size, "%s", names[i].name);
			return;
		}
	}
	if (key > KEY_F0)
		text_append(out, size, "F%d", key - KEY_F0);
	else if (key < ' ')
		text_append(out, size, "Ctrl-%c", key + '@');
	else
		text_append(out, size, "%c", key);
}

struct figure binding_keys(const struct binding *binding)
{
	struct figure keys = { "" };

	for (size_t i = 0; i < COUNT_OF(binding->keys) && binding->keys[i]; i++) {
		text_append(keys.text, sizeof(keys.text), "%s", i ? ", " : "");
		append_key_name(keys.text, sizeof(keys.text), binding->keys[i]);
	}
	return keys;
}

const char *scope_title(enum scope scope)
{
	static const char *const titles[] = { "Recording",
					      "Live",
					      "Buffer",
					      "Triggers",
					      "Choosing a function",
					      "Snapshots",
					      "Log",
					      "Why",
					      "Overview",
					      "Tables",
					      "Flame graph",
					      "Timeline",
					      "Code",
					      "Memory",
					      "Packets",
					      "Compare",
					      "Functions and Flame",
					      "A selected function",
					      "An open snapshot",
					      "Help",
					      "Everywhere" };

	return titles[__builtin_ctz(scope)];
}
