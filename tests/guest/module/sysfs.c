// SPDX-License-Identifier: GPL-2.0
/* Files of fixed text under /sys/bus/event_source/devices/PMU. */
#include <linux/device.h>

#include "fakeaux.h"

/* A file or a folder. */
struct entry {
	struct list_head list;
	struct kobject *parent, *folder;
	/* The PMU's own folder is a device's; those below it are plain kobjects. */
	union {
		struct attribute attribute;
		struct device_attribute in_device;
		struct kobj_attribute in_folder;
	};
	char name[32], text[64];
	bool is_register;
	int cpu; /* of a register */
};

static LIST_HEAD(entries); /* newest first */
static int first_error;

static unsigned int register_reads;
module_param(register_reads, uint, 0644);
MODULE_PARM_DESC(register_reads, "counts the reads that a real driver would interrupt a CPU for");

static ssize_t show_in_device(struct device *device, struct device_attribute *file, char *page)
{
	return sysfs_emit(page, "%s\n", container_of(file, struct entry, in_device)->text);
}

static ssize_t show_in_folder(struct kobject *folder, struct kobj_attribute *file, char *page)
{
	struct entry *entry = container_of(file, struct entry, in_folder);

	register_reads += entry->is_register;
	return sysfs_emit(page, "%s\n",
			  entry->is_register && !cpu_online(entry->cpu) ? "0x0" : entry->text);
}

static struct entry *new_entry(struct kobject *parent, const char *name)
{
	struct entry *entry = parent ? kzalloc(sizeof(*entry), GFP_KERNEL) : NULL;

	if (entry) {
		entry->parent = parent;
		strscpy(entry->name, name, sizeof(entry->name));
		list_add(&entry->list, &entries);
	}
	return entry;
}

static struct kobject *find_or_make_folder(struct kobject *parent, const char *name)
{
	struct entry *entry;

	list_for_each_entry (entry, &entries, list)
		if (entry->parent == parent && !strcmp(entry->name, name))
			return entry->folder;
	entry = new_entry(parent, name);
	if (!entry)
		return NULL;
	entry->folder = kobject_create_and_add(name, parent);
	return entry->folder;
}

void add_file(struct unit *unit, const char *path, const char *format, ...)
{
	struct kobject *top = &unit->pmu.dev->kobj, *parent = top;
	char parts[64], *name = parts;
	va_list arguments;
	struct entry *entry;

	strscpy(parts, path, sizeof(parts));
	while (strchr(name, '/'))
		parent = find_or_make_folder(parent, strsep(&name, "/"));
	entry = new_entry(parent, name);
	if (!entry) {
		first_error = first_error ?: -ENOMEM;
		return;
	}
	va_start(arguments, format);
	vsnprintf(entry->text, sizeof(entry->text), format, arguments);
	va_end(arguments);
	sysfs_attr_init(&entry->attribute);
	entry->attribute.name = entry->name;
	entry->attribute.mode = 0444;
	if (parent == top)
		entry->in_device.show = show_in_device;
	else
		entry->in_folder.show = show_in_folder;
	first_error = first_error ?: sysfs_create_file(parent, &entry->attribute);
}

void add_files(struct unit *unit, const char *folder, const struct text_file *files)
{
	char path[64];

	for (; files->name; files++) {
		snprintf(path, sizeof(path), "%s/%s", folder, files->name);
		add_file(unit, path, "%s", files->text);
	}
}

void add_registers(struct unit *unit, const char *folder, const struct text_file *files, int cpu)
{
	struct list_head *older = entries.next;
	struct entry *entry;

	add_files(unit, folder, files);
	list_for_each_entry (entry, &entries, list) {
		if (&entry->list == older)
			break;
		entry->is_register = true;
		entry->cpu = cpu;
	}
}

int files_error(void)
{
	return first_error;
}

void remove_files(void)
{
	struct entry *entry, *next;

	list_for_each_entry_safe (entry, next, &entries, list) {
		if (entry->attribute.name)
			sysfs_remove_file(entry->parent, &entry->attribute);
		kobject_put(entry->folder);
		kfree(entry);
	}
}
