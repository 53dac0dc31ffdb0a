/*
 * The screen's copy of a recording's log. CMD's output has its own queue, so that a flood of output
 * cannot evict auxtop's messages.
 */
#ifndef UI_LIVE_JOURNAL_H
#define UI_LIVE_JOURNAL_H

#include "app/control/log.h"
#include "base/queue.h"

struct journal_entry {
	uint64_t number;
	uint64_t wall_ns;
	uint64_t read_ns; /* when the screen read it, on the monotonic clock */
	enum log_kind kind;
	char *text; /* not escaped; only tabs and line ends are changed */
};

struct journal {
	struct queue own;    /* of struct journal_entry, oldest first */
	struct queue output; /* likewise */
	uint64_t last_number;
	size_t unseen_warnings;
};

void journal_init(struct journal *journal);
void journal_free(struct journal *journal);
void journal_add(struct journal *journal, const struct log_line *line, uint64_t now_ns);

/*
 * Returns the entries that contain FILTER, ignoring case, in order. The caller frees the array. Its
 * pointers are valid until the next journal_add().
 */
const struct journal_entry **journal_select(const struct journal *journal, bool with_output,
					    const char *filter, size_t *count);

bool log_kind_is_trouble(enum log_kind kind);

#endif
