#include "capture/system/kernel_image.h"

#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "base/memory.h"
#include "base/numbers.h"
#include "base/text.h"
#include "symbols/file_search.h"
#include "symbols/kallsyms.h"

static uint64_t find_start(struct kernel_image *image)
{
	FILE *file = fopen("/proc/kallsyms", "re");
	struct kallsyms_line line = { 0 };
	char text[1024];

	while (file && !image->symbol[0] && fgets(text, sizeof(text), file)) {
		const char *name;

		if (!kallsyms_read(text, &line))
			continue;
		text[line.name_end] = '\0';
		name = text + line.name_start;
		if (strcmp(name, "_text") == 0 || strcmp(name, "_stext") == 0)
			text_copy(image->symbol, sizeof(image->symbol), name);
	}
	if (file)
		(void)fclose(file);
	return image->symbol[0] ? line.address : 0;
}

/* A line of /proc/modules is "NAME SIZE USERS DEPENDENTS STATE ADDRESS". */
static void add_module(struct kernel_image *image, char *line)
{
	const char *name = strsep(&line, " ");
	const char *address = line ? strstr(line, " 0x") : NULL;
	struct kernel_part part = { 0 };
	char notes[256];

	if (!address)
		return;
	part.start = strtoull(address, NULL, 16);
	part.size = strtoull(line, NULL, 10);
	text_format(part.name, sizeof(part.name), "[%s]", name);
	text_format(notes, sizeof(notes), "/sys/module/%s/notes/.note.gnu.build-id", name);
	part.build_id = read_build_id_note(notes);
	if (part.start > image->parts[0].start)
		image->parts[0].size =
			min_u64(image->parts[0].size, part.start - image->parts[0].start);
	if (part.start)
		*ARRAY_ADD(image->parts, image->count) = part;
}

void kernel_image_read(struct kernel_image *image)
{
	char line[4096];
	uint64_t start;
	FILE *modules;

	*image = (struct kernel_image){ 0 };
	start = find_start(image);
	if (!start)
		return;
	*ARRAY_ADD(image->parts, image->count) =
		(struct kernel_part){ "[kernel.kallsyms]", start, UINT64_MAX - start,
				      read_build_id_note("/sys/kernel/notes") };
	modules = fopen("/proc/modules", "re");
	while (modules && fgets(line, sizeof(line), modules))
		add_module(image, line);
	if (modules)
		(void)fclose(modules);
}
