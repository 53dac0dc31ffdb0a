/* The key table. It feeds dispatch, the help and the bottom bar; a test holds it to the manual. */
#ifndef UI_KEYS_H
#define UI_KEYS_H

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
	ACTION_TYPE_SETTING, /* from the mouse, the value says which */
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

	/* From the mouse alone; the value says which tab, item or column. */
	ACTION_PICK_TAB,
	ACTION_PICK_ITEM,
	ACTION_PICK_COLUMN,
};

/* What the user asked for, by key or mouse. */
struct intent {
	enum action action;
	size_t value; /* 0 from a key */
};

/* Where a key applies. These are bits, as several scopes hold at once. */
enum scope {
	SCOPE_RECORDING = 1 << 0, /* every view, if there is a recording behind the screen */
	SCOPE_LIVE = 1 << 1,
	SCOPE_BUFFER = 1 << 2,
	SCOPE_TRIGGERS = 1 << 3,
	SCOPE_FUNCTION_PICKER = 1 << 4,
	SCOPE_SNAPSHOTS = 1 << 5,
	SCOPE_LOG = 1 << 6,
	SCOPE_HELP = 1 << 7,
	SCOPE_ANY = 1 << 8,
};

/* A binding's place in the bottom bar. */
struct hint {
	const char *keys; /* NULL if it has none. "+-" also stands for the row that follows */
	const char *label;
	int rank; /* a narrow bar drops the highest first */
};

struct binding {
	enum scope scope;
	int keys[3]; /* bytes, or curses' KEY_ codes; unused ones are 0 */
	enum action action;
	const char *help; /* NULL if the row only puts a wider scope's key in the bar */
	struct hint hint;
};

/* In the order of the help, ended by an empty row. */
extern const struct binding bindings[];

/* ACTION_NONE if KEY means nothing in any of SCOPES. */
enum action key_action(int key, unsigned scopes);

/* As the help and the manual spell them: "Up, k". */
struct figure binding_keys(const struct binding *binding);
const char *scope_title(enum scope scope);

#endif
