#include "ui/keys.h"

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
	  "Sort or shade by the next measure", { "o", "sort", 12 } },
	{ SCOPE_LIVE, { 'r' }, ACTION_REVERSE, "Reverse the order", { 0 } },
	{ SCOPE_LIVE, { 'i' }, ACTION_HIDE, "Hide or show idle buffers", { "i", "idle", 13 } },

	{ SCOPE_BUFFER, { KEY_LEFT, 'h' }, ACTION_LEFT,
	  "Show the previous buffer", { "hl", "other buffers", 3 } },
	{ SCOPE_BUFFER, { KEY_RIGHT, 'l' }, ACTION_RIGHT, "Show the next buffer", { 0 } },
	{ SCOPE_BUFFER, { ESCAPE_KEY }, ACTION_BACK, NULL, { "Esc", "back", 2 } },

	{ SCOPE_TRIGGERS, { 'a' }, ACTION_ADD,
	  "Add a trigger on one of the target's functions", { "a", "add", 1 } },
	{ SCOPE_TRIGGERS, { 'A' }, ACTION_ADD_TYPED,
	  "Type a trigger of any kind", { "A", "type", 2 } },
	{ SCOPE_TRIGGERS, { 'd' }, ACTION_DELETE, "Remove the trigger", { "d", "remove", 2 } },
	{ SCOPE_TRIGGERS, { ESCAPE_KEY }, ACTION_BACK, NULL, { "Esc", "back", 3 } },

	{ SCOPE_FUNCTION_PICKER, { '/' }, ACTION_SEARCH,
	  "Show only functions whose names hold a text", { "/", "search", 1 } },
	{ SCOPE_FUNCTION_PICKER, { '\n' }, ACTION_OPEN,
	  "Set a trigger on the function", { "Enter", "choose", 1 } },
	{ SCOPE_FUNCTION_PICKER, { ESCAPE_KEY }, ACTION_BACK, NULL, { "Esc", "back", 3 } },

	{ SCOPE_SNAPSHOTS, { 'p' }, ACTION_PIN, "Pin or unpin the snapshot", { "p", "pin", 2 } },
	{ SCOPE_SNAPSHOTS, { 'n' }, ACTION_NOTE, "Edit its note", { "n", "note", 3 } },
	{ SCOPE_SNAPSHOTS, { 'd' }, ACTION_DELETE,
	  "Delete it, after asking", { "d", "delete", 3 } },

	{ SCOPE_LOG, { '/' }, ACTION_SEARCH,
	  "Show only lines that hold a text", { "/", "search", 2 } },
	{ SCOPE_LOG, { 'i' }, ACTION_HIDE,
	  "Hide or show the command's output", { "i", "output", 3 } },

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
	static const char *const titles[] = {
		"Recording", "Live", "Buffer", "Triggers",  "Choosing a function",
		"Snapshots", "Log",  "Help",   "Everywhere"
	};

	return titles[__builtin_ctz(scope)];
}
