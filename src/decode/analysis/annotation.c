/* Combines a function's disassembly and source text with the profile's counts. */
#include "decode/analysis/annotation.h"

#include <stdlib.h>
#include <string.h>

#include "base/memory.h"
#include "base/text.h"
#include "symbols/disassembly.h"
#include "symbols/image_search.h"
#include "symbols/source_lines.h"

enum {
	MAX_INSTRUCTIONS = 50000,
	MAX_LINE_BYTES = 400,
	MAX_SKIPPED_LINES = 30, /* the most lines without code shown between two with code */
	TAB_WIDTH = 4,
};

struct source_file {
	char *text; /* NULL if it cannot be read */
	const char **lines;
	size_t count;
};

struct annotator {
	struct annotation *annotation;
	const struct function *function;
	const char *symfs;
	const char *folder;                /* the compilation directory */
	struct disassembler *disassembler; /* or NULL */
	const struct site_profile **sites; /* by address */
	size_t site_count;
	struct code_lines code;
	struct map files; /* by the address of their names */
	const char *unread;
};

static const struct source_file *source_file(struct annotator *annotator, const char *name)
{
	struct source_file *file = map_get(&annotator->files, (uintptr_t)name);
	char *path;

	if (file)
		return file;
	file = must_alloc(1, sizeof(*file));
	map_put(&annotator->files, (uintptr_t)name, file);
	path = name[0] == '/' ? must_strdup(name) : must_format("%s/%s", annotator->folder, name);
	file->text = annotator->symfs ? read_text_file(must_format("%s/%s", annotator->symfs, path))
				      : NULL;
	if (!file->text)
		file->text = read_text_file(must_strdup(path));
	free(path);
	if (!file->text && !annotator->unread)
		annotator->unread = name;
	for (char *rest = file->text; rest;)
		*ARRAY_ADD(file->lines, file->count) = strsep(&rest, "\n");
	return file;
}

static void free_source_file(void *item)
{
	struct source_file *file = item;

	free(file->text);
	free(file->lines);
	free(file);
}

static struct code_line *add_source_line(struct annotator *annotator, struct code_lines *lines,
					 const char *name, int number)
{
	const struct source_file *file = source_file(annotator, name);
	struct code_line *line = ARRAY_ADD(lines->lines, lines->count);
	char text[MAX_LINE_BYTES + TAB_WIDTH + 1] = "";
	size_t size = 0;

	for (const char *at = number > 0 && (size_t)number <= file->count ? file->lines[number - 1]
									  : "";
	     *at && *at != '\r' && size < MAX_LINE_BYTES; at++) {
		do
			text[size++] = *at == '\t' ? ' ' : *at;
		while (*at == '\t' && size % TAB_WIDTH);
	}
	*line = (struct code_line){ must_strdup(text), UNKNOWN, UNKNOWN, .file = name,
				    .line = number };
	return line;
}

/* Returns its size, or 0 if that is not known. */
static size_t add_instruction(struct annotator *annotator, uint64_t address)
{
	struct image *image = annotator->function->image;
	struct code_line *line = ARRAY_ADD(annotator->code.lines, annotator->code.count);
	struct source_line source = source_line_at(image, address);
	struct instruction instruction = { .target = UNKNOWN };

	if (annotator->disassembler)
		(void)disassemble(annotator->disassembler, image, address, &instruction);
	if (instruction.target != UNKNOWN)
		instruction.target =
			jitdump_branch_target(image->dump, address, instruction.target);
	*line = (struct code_line){ .address = address,
				    .target = instruction.target,
				    .file = source.file,
				    .line = source.line };
	if (instruction.target != UNKNOWN)
		line->callee = image_function(image, instruction.target);
	if (line->callee &&
	    (line->callee == annotator->function || !function_is_known(line->callee)))
		line->callee = NULL;
	line->text = line->callee ? must_format("%s <%s>", instruction.text,
						function_label(line->callee))
				  : must_strdup(instruction.text);
	return instruction.size;
}

/*
 * Executed addresses are always listed. They also resynchronize the disassembly after embedded
 * data.
 */
static void list_code(struct annotator *annotator)
{
	const struct function *function = annotator->function;
	uint64_t at = function->address, end = at + function->size;
	size_t next = 0;

	/* Of a JIT's many copies of a function, those that ran are listed. */
	if (annotator->site_count && image_jit_copy(function->image, at).size)
		at = end = 0;
	while (annotator->code.count < MAX_INSTRUCTIONS) {
		uint64_t start =
			next < annotator->site_count ? annotator->sites[next]->address : UNKNOWN;
		struct symbol copy = image_jit_copy(function->image, start);
		size_t size;

		if (at >= end && start == UNKNOWN)
			return;
		if (at >= end && copy.size && copy.address >= end) {
			at = copy.address;
			end = at + copy.size;
		}
		if (at >= end || at > start)
			at = start;
		for (; next < annotator->site_count && annotator->sites[next]->address == at;
		     next++)
			end = max_u64(end, annotator->sites[next]->last + 1);
		size = add_instruction(annotator, at);
		at = size ? at + size : UNKNOWN;
	}
	text_append(annotator->annotation->note, sizeof(annotator->annotation->note),
		    "Only the first %d instructions are listed. ", MAX_INSTRUCTIONS);
}

static void add_operations(struct operation_sums *sum, const struct operation_sums *more)
{
	sum->count += more->count;
	sum->l1_misses += more->l1_misses;
	sum->llc_misses += more->llc_misses;
	sum->tlb_misses += more->tlb_misses;
	sum->mispredictions += more->mispredictions;
	sum->timed += more->timed;
	sum->latency += more->latency;
}

static uint64_t share_of(uint64_t whole, size_t part, size_t parts)
{
	return scale(whole, part + 1, parts) - scale(whole, part, parts);
}

static void count_sites(struct annotator *annotator)
{
	struct annotation *annotation = annotator->annotation;
	struct code_line *lines = annotator->code.lines;
	size_t first = 0, count = annotator->code.count;

	for (size_t i = 0; i < annotator->site_count; i++) {
		const struct site_profile *site = annotator->sites[i];
		size_t length = 0;

		weight_add(&annotation->total, site->weight);
		annotation->latency += site->operations ? site->operations->latency : 0;
		while (first < count && lines[first].address < site->address)
			first++;
		while (first + length < count && lines[first + length].address <= site->last)
			length++;
		for (size_t k = 0; k < length; k++) {
			lines[first + k].hits += site->hits;
			lines[first + k].weight.count += share_of(site->weight.count, k, length);
			lines[first + k].weight.events += share_of(site->weight.events, k, length);
			lines[first + k].weight.ns += share_of(site->weight.ns, k, length);
		}
		if (length && site->operations)
			add_operations(&lines[first].operations, site->operations);
	}
}

static void mix(struct annotator *annotator)
{
	struct code_lines *mixed = &annotator->annotation->mixed;

	for (size_t i = 0; i < annotator->code.count; i++) {
		const struct code_line *line = &annotator->code.lines[i];

		if (line->file &&
		    (!i || line->file != line[-1].file || line->line != line[-1].line))
			add_source_line(annotator, mixed, line->file, line->line);
		*ARRAY_ADD(mixed->lines, mixed->count) = *line;
	}
}

/* The file that the function starts in comes first. */
static int compare_lines(const void *left, const void *right, void *home)
{
	const struct code_line *a = left, *b = right;

	if (a->file == b->file)
		return (a->line > b->line) - (a->line < b->line);
	if (!a->file || !b->file)
		return !a->file - !b->file;
	return a->file == home ? -1 : b->file == home ? 1 : strcmp(a->file, b->file);
}

static void sum_by_line(struct annotator *annotator, bool flow)
{
	struct code_lines *source = &annotator->annotation->source, *code = &annotator->code;
	struct code_line *sum = NULL;

	if (code->count)
		qsort_r(code->lines, code->count, sizeof(*code->lines), compare_lines,
			(void *)code->lines[0].file);
	for (size_t i = 0; i < code->count && code->lines[i].file; i++) {
		const struct code_line *line = &code->lines[i];
		bool near = sum && sum->file == line->file &&
			    line->line - sum->line <= MAX_SKIPPED_LINES;

		if (!near)
			sum = add_source_line(annotator, source, line->file, line->line);
		while (sum->line < line->line)
			sum = add_source_line(annotator, source, line->file, sum->line + 1);
		sum->hits = flow ? max_u64(sum->hits, line->hits) : sum->hits + line->hits;
		weight_add(&sum->weight, line->weight);
		add_operations(&sum->operations, &line->operations);
	}
}

static int compare_sites(const void *left, const void *right)
{
	const struct site_profile *a = *(void *const *)left, *b = *(void *const *)right;

	return compare_u64(a->address, b->address);
}

static void explain(const struct annotator *annotator, const struct error *open_error)
{
	struct image *image = annotator->function->image;
	struct annotation *annotation = annotator->annotation;
	char *note = annotation->note;
	size_t size = sizeof(annotation->note), available;

	if (!image->path)
		text_append(note, size, "The recording has no mapping for these addresses.");
	else if (!annotator->disassembler)
		text_append(note, size, "Addresses only: %s.", open_error->cause);
	else if (annotator->code.count &&
		 !image_code(image, annotator->code.lines[0].address, &available))
		text_append(note, size, "Addresses only: %s: %s. --symfs DIR can supply a file.",
			    image->path,
			    image->trouble ? image->trouble : "its code was not recorded");
	else if (!annotation->source.count && image->dwarf_trouble)
		text_append(note, size, "No source lines: %s.", image->dwarf_trouble);
	else if (!annotation->source.count && image->kind == OBJECT_JIT_MAP)
		text_append(note, size, "No source lines: the JIT gave none that can be used.");
	else if (!annotation->source.count)
		text_append(note, size, "No source lines: build with -g, or install debug info.");
	else if (annotator->unread)
		text_append(note, size, "No source text: %s cannot be read.", annotator->unread);
}

struct annotation *annotation_build(struct decoding *decoding, const struct profile *profile,
				    const struct function *function)
{
	struct annotation *annotation = must_alloc(1, sizeof(*annotation));
	struct error open_error;
	struct annotator annotator = {
		.annotation = annotation,
		.function = function,
		.symfs = decoding->machine.images.symfs,
		.folder = source_folder_at(function->image, function->address),
		.disassembler = disassembler_open(decoding->snapshot->machine.arch, &open_error),
	};

	for (size_t i = 0; i < profile->site_count; i++)
		if (profile->sites[i]->function == function)
			*ARRAY_ADD(annotator.sites, annotator.site_count) = profile->sites[i];
	if (annotator.site_count)
		qsort(annotator.sites, annotator.site_count, sizeof(void *), compare_sites);
	list_code(&annotator);
	count_sites(&annotator);
	mix(&annotator);
	sum_by_line(&annotator, decoding->content == CONTENT_FLOW);
	explain(&annotator, &open_error);
	disassembler_close(annotator.disassembler);
	map_free(&annotator.files, free_source_file);
	free(annotator.sites);
	free(annotator.code.lines);
	return annotation;
}

static void free_lines(struct code_lines *lines)
{
	for (size_t i = 0; i < lines->count; i++)
		free(lines->lines[i].text);
	free(lines->lines);
}

void annotation_free(struct annotation *annotation)
{
	free_lines(&annotation->mixed);
	free_lines(&annotation->source);
	free(annotation);
}
