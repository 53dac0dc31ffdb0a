#include "ui/live/journal.h"

#include <stdlib.h>
#include <string.h>

#include "base/bytes.h"
#include "base/memory.h"

enum {
	TAB_WIDTH = 8
};

bool log_kind_is_trouble(enum log_kind kind)
{
	return kind == LOG_WARNING || kind == LOG_ERROR;
}

void journal_init(struct journal *journal)
{
	*journal = (struct journal){ .own = QUEUE_OF(struct journal_entry),
				     .output = QUEUE_OF(struct journal_entry) };
}

static void keep_newest(struct queue *entries, size_t count)
{
	while (entries->count > count) {
		free(((struct journal_entry *)queue_oldest(entries))->text);
		queue_pop(entries);
	}
}

void journal_free(struct journal *journal)
{
	keep_newest(&journal->own, 0);
	keep_newest(&journal->output, 0);
	queue_free(&journal->own);
	queue_free(&journal->output);
}

/* Expands tabs and drops a trailing carriage return, which would be shown as \x09 and \x0d. */
static char *lay_out(const char *text)
{
	struct bytes out = { 0 };

	for (;;) {
		size_t length = strcspn(text, "\t");

		bytes_add(&out, text, length);
		if (!text[length])
			break;
		text += length + 1;
		bytes_add(&out, "        ", TAB_WIDTH - out.size % TAB_WIDTH);
	}
	if (out.size && out.data[out.size - 1] == '\r')
		out.size--;
	bytes_add_zeros(&out, 1);
	return (char *)out.data;
}

void journal_add(struct journal *journal, const struct log_line *line, uint64_t now_ns)
{
	struct queue *entries = line->kind == LOG_OUTPUT ? &journal->output : &journal->own;

	keep_newest(entries, LOG_LINES - 1);
	queue_push(entries, &(struct journal_entry){ line->number, line->wall_ns, now_ns,
						     line->kind, lay_out(line->text) });
	journal->last_number = line->number;
	journal->unseen_warnings += log_kind_is_trouble(line->kind);
}

static const struct journal_entry *entry_at(const struct queue *entries, size_t index)
{
	return index < entries->count ? queue_at(entries, index) : NULL;
}

const struct journal_entry **journal_select(const struct journal *journal, bool with_output,
					    const char *filter, size_t *count)
{
	const struct journal_entry **chosen =
		must_alloc(journal->own.count + journal->output.count + 1,
			   sizeof(const struct journal_entry *));
	size_t next_own = 0, next_output = with_output ? 0 : journal->output.count;

	for (*count = 0;;) {
		const struct journal_entry *entry = entry_at(&journal->own, next_own);
		const struct journal_entry *output = entry_at(&journal->output, next_output);

		if (output && (!entry || output->number < entry->number)) {
			entry = output;
			next_output++;
		} else if (entry) {
			next_own++;
		} else {
			return chosen;
		}
		if (!filter[0] || strcasestr(entry->text, filter))
			chosen[(*count)++] = entry;
	}
}
