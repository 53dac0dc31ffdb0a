#include "ui/browser/pages.h"

#include <string.h>

#include "base/text.h"

bool is_named_frame(const struct function *function)
{
	return function->name && !function->image->path;
}

const char *object_label(const struct function *function)
{
	if (function->image->path)
		return basename(function->image->path);
	return is_named_frame(function) ? "" : "unknown";
}

bool is_in_kernel(const struct function *function)
{
	return function &&
	       (function->image->kind == OBJECT_KERNEL || function->image->kind == OBJECT_MODULE);
}

struct thread_label thread_label(const struct traced_thread *thread)
{
	struct thread_label label = { "unknown thread" };

	if (thread->tid >= 0)
		text_format(label.text, sizeof(label.text), "%.64s %d",
			    thread->label ? thread->label : "thread", thread->tid);
	return label;
}

struct figure buffer_label(const struct buffer_summary *buffer)
{
	struct figure label;

	if (buffer->cpu >= 0)
		text_format(label.text, sizeof(label.text), "CPU %d", buffer->cpu);
	else if (buffer->tid >= 0)
		text_format(label.text, sizeof(label.text), "thread %d", buffer->tid);
	else if (buffer->cpus && buffer->cpus[0])
		text_format(label.text, sizeof(label.text), "CPUs %s", buffer->cpus);
	else
		text_format(label.text, sizeof(label.text), "buffer %u", buffer->index);
	return label;
}

struct figure figure_weight(uint64_t amount, bool by_time)
{
	return by_time ? figure_duration(amount) : figure_number(amount);
}

const char *unit_label(const struct browser *browser)
{
	const struct decoding *decoding = job_result(browser->analysis.opening);

	return browser->wall_clock ? "wall-clock time" : browser->by_time ? "time" : decoding->unit;
}

const char *share_label(const struct browser *browser, const struct profile *profile)
{
	if (browser->by_time || profile->period != UNKNOWN)
		return unit_label(browser);
	return event_is_clock(&profile->decoding->event->attr.attr) ? "time" : "events";
}

void export_poll(struct screen *screen, struct job **job)
{
	if (!*job || job_state(*job) == JOB_RUNNING)
		return;
	if (job_result(*job))
		screen_message(screen, MSG_SUCCESS, "%s", (char *)job_result(*job));
	else
		screen_error(screen, &(*job)->err);
	job_drop(job);
}

void export_finish(struct job **job)
{
	if (*job)
		job_wait(*job);
	job_drop(job);
}

struct cell share_cell(uint64_t part, uint64_t whole)
{
	struct cell cell = figure_cell(figure_share(part, whole), part);

	if (part >= whole / 5)
		cell.style = STYLE_WARNING;
	else if (part < whole / 100)
		cell.style = STYLE_FAINT;
	return cell;
}

struct cell number_cell(uint64_t number)
{
	return figure_cell(number ? figure_number(number) : (struct figure){ "" }, number);
}

struct pen footer_pen(struct box *box)
{
	struct box footer = box_take_bottom(box, 1);

	return box_next_row(&footer);
}

void block_draw(struct pen pen, const struct block *block)
{
	const char *opening = block->open_left ? "<" : pen_room(&pen) > 1 ? "[" : "|";
	int length = (int)strlen(block->label);

	pen_highlight(&pen, block->selected ? STYLE_SELECTED : block->style);
	pen_text(&pen, STYLE_PLAIN, block->selected ? "▸" : opening);
	pen_right(&pen, STYLE_PLAIN, block->open_right ? ">" : "]");
	if (pen_room(&pen) <= 1)
		return;
	/* Code without a symbol is labelled "[FILE]", which would double the block's brackets. */
	if (block->label[0] == '[' && block->label[length - 1] == ']')
		pen_format(&pen, STYLE_PLAIN, "%s%.*s",
			   block->function && block->function->image->path ? "in " : "", length - 2,
			   block->label + 1);
	else
		pen_text(&pen, STYLE_PLAIN, block->label);
}

bool function_matches(const struct function *function, const char *needle)
{
	return function && needle[0] && strcasestr(function_label(function), needle);
}

enum style block_style(const struct browser *browser, const struct function *function)
{
	unsigned hash = 0;

	if (function_matches(function, browser->needle))
		return STYLE_MATCH;
	for (const char *at = function ? function_label(function) : ""; *at; at++)
		hash = hash * 33 + (uint8_t)*at;
	return (enum style)(STYLE_BLOCK + hash % BLOCK_STYLES);
}
