/*
 * The key table, used for dispatch, the help and the bottom bar. keys_test checks it against the
 * manual page.
 */
#ifndef UI_TERMINAL_KEYS_H
#define UI_TERMINAL_KEYS_H

#include <stddef.h>

#include "base/units.h"

#define CONTROL(letter) ((letter)&0x1f)

enum {
	ESCAPE_KEY = 27
};

enum action {
	ACTION_NONE,

	ACTION_NEXT_TAB,
	ACTION_PREVIOUS_TAB,
	ACTION_OPEN,
	ACTION_BACK,
	ACTION_HELP,
	ACTION_REDRAW,
	ACTION_SUSPEND,
	ACTION_QUIT,

	ACTION_UP,
	ACTION_DOWN,
	ACTION_LEFT,
	ACTION_RIGHT,
	ACTION_PAGE_UP,
	ACTION_PAGE_DOWN,
	ACTION_FIRST,
	ACTION_LAST,

	ACTION_SNAPSHOT,
	ACTION_WHOLE_SNAPSHOT,
	ACTION_GROW_BUFFER,
	ACTION_SHRINK_BUFFER,
	ACTION_GROW_SNAPSHOT,
	ACTION_SHRINK_SNAPSHOT,
	ACTION_GROW_SAMPLE,
	ACTION_SHRINK_SAMPLE,
	ACTION_TYPE_SETTING, /* for a click, the value identifies the setting */
	ACTION_MODE,
	ACTION_PAUSE,
	ACTION_TRIGGERS,
	ACTION_ADD,
	ACTION_ADD_TYPED,

	ACTION_SORT,
	ACTION_REVERSE,
	ACTION_HIDE,
	ACTION_LAYOUT,
	ACTION_SEARCH,
	ACTION_PIN,
	ACTION_NOTE,
	ACTION_DELETE,
	ACTION_MARK,
	ACTION_LOOK_BACK,
	ACTION_COMPARE,
	ACTION_EXPORT,

	ACTION_NEXT_MATCH, /* value 1 is a new search, which may match the selection */
	ACTION_PREVIOUS_MATCH,
	ACTION_STOP,
	ACTION_CODE,
	ACTION_LONGEST,
	ACTION_THREADS,
	ACTION_UNIT,
	ACTION_STALL_ONLY,
	ACTION_WALL_CLOCK,
	ACTION_WAKER,
	ACTION_ZOOM_IN,
	ACTION_ZOOM_OUT,
	ACTION_PAN_LEFT,
	ACTION_PAN_RIGHT,
	ACTION_SHOW_ALL,
	ACTION_SHOW_TRIGGER,
	ACTION_HOTTEST,
	ACTION_GO_TO,
	ACTION_NEXT_SYNC,
	ACTION_PREVIOUS_SYNC,
	ACTION_NEXT_ERROR,
	ACTION_PREVIOUS_ERROR,

	/* These come only from the mouse. The value identifies the tab, item or column. */
	ACTION_PICK_TAB,
	ACTION_PICK_PAGE,
	ACTION_PICK_ITEM,
	ACTION_PICK_COLUMN,
};

/* What the user asked for, by key or mouse. */
struct intent {
	enum action action;
	size_t value; /* 0 from a key */
};

/* The contexts in which a key applies. These are bits, because several are active at once. */
enum scope {
	SCOPE_RECORDING = 1 << 0, /* every view, if there is a running recording */
	SCOPE_LIVE = 1 << 1,
	SCOPE_BUFFER = 1 << 2,
	SCOPE_TRIGGERS = 1 << 3,
	SCOPE_FUNCTION_PICKER = 1 << 4,
	SCOPE_SNAPSHOTS = 1 << 5,
	SCOPE_LOG = 1 << 6,
	SCOPE_WHY = 1 << 7,
	SCOPE_OVERVIEW = 1 << 8,
	SCOPE_TABLE = 1 << 9,
	SCOPE_FLAME = 1 << 10,
	SCOPE_TIMELINE = 1 << 11,
	SCOPE_CODE = 1 << 12,
	SCOPE_MEMORY = 1 << 13,
	SCOPE_PACKETS = 1 << 14,
	SCOPE_COMPARE = 1 << 15,
	SCOPE_PROFILE = 1 << 16,  /* Functions and Flame */
	SCOPE_FUNCTION = 1 << 17, /* every view in which a function is selected */
	SCOPE_BROWSER = 1 << 18,  /* every view of an open snapshot */
	SCOPE_HELP = 1 << 19,
	SCOPE_ANY = 1 << 20,
};

/* How a binding appears in the bottom bar. */
struct hint {
	const char *keys; /* NULL for no hint. Two keys, as in "+-", also cover the next binding */
	const char *label;
	int rank; /* a narrow bar drops the highest rank first */
};

struct binding {
	enum scope scope;
	int keys[3]; /* bytes, or curses' KEY_ codes; unused ones are 0 */
	enum action action;
	const char *help; /* NULL if the row only adds a hint for a key of a wider scope */
	struct hint hint;
};

/* The bindings in the order of the help, terminated by an empty row. */
extern const struct binding bindings[];

/* Returns ACTION_NONE if KEY is not bound in any of SCOPES. */
enum action key_action(int key, unsigned scopes);

/* Returns the key names as the help and the manual show them: "Up, k". */
struct figure binding_keys(const struct binding *binding);
const char *scope_title(enum scope scope);

#endif
