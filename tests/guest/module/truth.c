// SPDX-License-Identifier: GPL-2.0
/* The ground truth that tests read: /proc/fakeaux and its siblings. */
#include <linux/proc_fs.h>
#include <linux/seq_file.h>

#include "fakeaux.h"

#define LINE_MAX_SIZE 384

/* Lines that any context can append. Once full, it only counts them. */
struct log {
	const char *name;
	size_t capacity;
	char *text;
	size_t used;
	unsigned int dropped;
};

enum {
	CHANGES,
	EVENTS,
	FILTERS,
	LOG_COUNT
};
static struct log logs[LOG_COUNT] = {
	[CHANGES] = { "fakeaux", 6 << 20 },
	[EVENTS] = { "fakeaux-events", 2 << 20 },
	[FILTERS] = { "fakeaux-filters", 256 << 10 },
};
static DEFINE_RAW_SPINLOCK(logs_lock);

static LIST_HEAD(streams);
static DEFINE_MUTEX(streams_lock);

static __printf(2, 3) void append(struct log *log, const char *format, ...)
{
	unsigned long flags;
	va_list arguments;

	va_start(arguments, format);
	raw_spin_lock_irqsave(&logs_lock, flags);
	if (log->capacity - log->used < LINE_MAX_SIZE)
		log->dropped++;
	else
		smp_store_release(&log->used,
				  log->used + vscnprintf(log->text + log->used, LINE_MAX_SIZE,
							 format, arguments));
	raw_spin_unlock_irqrestore(&logs_lock, flags);
	va_end(arguments);
}

static int show_log(struct seq_file *file, void *unused)
{
	struct log *log = file->private;

	seq_write(file, log->text, smp_load_acquire(&log->used));
	if (log->dropped)
		seq_printf(file, "0 dropped %u\n", log->dropped);
	return 0;
}

void note_change(const char *what, const struct stream *stream, u64 ns)
{
	append(&logs[CHANGES], "%llu %s cpu %u buf %u seq %llu in %s\n", ns, what,
	       smp_processor_id(), stream->id, stream->seq, in_hardirq() ? "interrupt" : "task");
}

static int target_of(struct perf_event *event)
{
	return event->hw.target ? task_pid_nr(event->hw.target) : -1;
}

void note_event(struct perf_event *event)
{
	const struct perf_event_attr *attr = &event->attr;

	append(&logs[EVENTS],
	       "pmu=%s cpu=%d tid=%d config=%#llx config1=%#llx config2=%#llx period=%llu freq=%d "
	       "exclude_user=%d exclude_kernel=%d exclude_hv=%d exclude_idle=%d exclude_host=%d "
	       "exclude_guest=%d inherit=%d aux_watermark=%u sample_type=%#llx\n",
	       event->pmu->name, event->cpu, target_of(event), attr->config, attr->config1,
	       attr->config2, attr->sample_period, attr->freq, attr->exclude_user,
	       attr->exclude_kernel, attr->exclude_hv, attr->exclude_idle, attr->exclude_host,
	       attr->exclude_guest, attr->inherit, attr->aux_watermark, attr->sample_type);
}

void note_filters(struct perf_event *event)
{
	static const char *const actions[] = {
		[PERF_ADDR_FILTER_ACTION_STOP] = "stop",
		[PERF_ADDR_FILTER_ACTION_START] = "start",
		[PERF_ADDR_FILTER_ACTION_FILTER] = "filter",
	};
	const struct perf_addr_filter_range *range = event->addr_filter_ranges;
	struct perf_addr_filter *filter;

	list_for_each_entry (filter, &perf_event_addr_filters(event)->list, entry) {
		append(&logs[FILTERS],
		       "action=%s cpu=%d tid=%d start=%#lx size=%#lx offset=%#lx file=%.64s\n",
		       actions[filter->action], event->cpu, target_of(event), range->start,
		       range->size, filter->offset,
		       filter->path.dentry ? (const char *)filter->path.dentry->d_name.name : "-");
		range++;
	}
}

void stream_init(struct stream *stream, u8 *base, unsigned long size)
{
	static u32 last_id;

	raw_spin_lock_init(&stream->lock);
	stream->base = base;
	stream->size = size;
	stream->last_cpu = -1;
	mutex_lock(&streams_lock);
	stream->id = ++last_id & 0xff;
	list_add_tail(&stream->live, &streams);
	mutex_unlock(&streams_lock);
}

void stream_exit(struct stream *stream)
{
	mutex_lock(&streams_lock);
	list_del(&stream->live);
	mutex_unlock(&streams_lock);
}

static int show_streams(struct seq_file *file, void *unused)
{
	struct stream *stream;

	mutex_lock(&streams_lock);
	list_for_each_entry (stream, &streams, live) {
		raw_spin_lock_irq(&stream->lock);
		seq_printf(file, "%llu %s cpu %d buf %u seq %llu bytes %llu size %lu\n",
			   stream->last_ns, atomic_read(&stream->writers) ? "running" : "stopped",
			   stream->last_cpu, stream->id, stream->seq,
			   stream->seq * model->cell_size, stream->size);
		raw_spin_unlock_irq(&stream->lock);
	}
	mutex_unlock(&streams_lock);
	return 0;
}

static void free_logs(void)
{
	int i;

	for (i = 0; i < LOG_COUNT; i++)
		vfree(logs[i].text);
}

int truth_init(void)
{
	int i;

	for (i = 0; i < LOG_COUNT; i++) {
		logs[i].text = vmalloc(logs[i].capacity);
		if (!logs[i].text) {
			free_logs();
			return -ENOMEM;
		}
	}
	for (i = 0; i < LOG_COUNT; i++)
		proc_create_single_data(logs[i].name, 0444, NULL, show_log, &logs[i]);
	proc_create_single("fakeaux-now", 0444, NULL, show_streams);
	if (model->show_executed)
		proc_create_single("fakeaux-executed", 0444, NULL, model->show_executed);
	return 0;
}

void truth_exit(void)
{
	int i;

	remove_proc_entry("fakeaux-now", NULL);
	if (model->show_executed)
		remove_proc_entry("fakeaux-executed", NULL);
	for (i = 0; i < LOG_COUNT; i++)
		remove_proc_entry(logs[i].name, NULL);
	free_logs();
}
