/* SPDX-License-Identifier: GPL-2.0 */
/*
 * fakeaux: a timer-driven AUX PMU for a throw-away test guest. The "hardware" is a model;
 * everything above perf_aux_output_begin() and perf_aux_output_end() is the real kernel.
 * Never load it on a real machine.
 */
#ifndef FAKEAUX_H
#define FAKEAUX_H

#include <linux/hrtimer.h>
#include <linux/module.h>
#include <linux/perf_event.h>
#include <linux/slab.h>
#include <linux/version.h>
#include <linux/vmalloc.h>

#include "cell.h"

/* One numbered sequence of cells, and the circular memory that it is written to. */
struct stream {
	raw_spinlock_t lock; /* several CPUs write to a shared sink */
	u8 *base;
	unsigned long size, position;
	u64 written; /* bytes, since the model last reset it */
	u64 seq;
	u32 id;
	/* For the ground truth. */
	struct list_head live;
	atomic_t writers;
	int last_cpu;
	u64 last_ns;
};

/* One AUX mapping. */
struct buffer {
	u8 *base;
	unsigned long size;
	unsigned long block_size; /* of its physically contiguous pieces */
	bool overwrite;
	struct stream *stream; /* own_stream, or a sink's */
	struct stream own_stream;
	u64 *page_table;          /* for the plugin: the physical address of each page */
	struct session *session;  /* of the CoreSight sink that it was set up for */
	struct cpumask announced; /* CPUs whose trace ID has been reported */
};

/* One per CPU; touched only on that CPU, with interrupts off. */
struct tracer {
	struct perf_output_handle handle;
	struct perf_event *event;
	struct buffer *buffer; /* set while a transaction is open */
	u64 room;              /* cells until the next interrupt */
	u64 first_seq;         /* the stream's, when the plugin was started */
	struct hrtimer timer;
	u64 last_ns, credit;
	bool producing;
};

#define NO_INTERRUPT U64_MAX

/* One registered PMU. */
struct unit {
	struct pmu pmu;
	char name[32];
	int index;
	struct cpumask cpus;
};

/* One kind of hardware. Errors are negative errno values. */
struct model {
	const char *mode;
	const char *pmu_name; /* %d stands for the unit's index */
	unsigned int cell_size;
	int capabilities;
	bool samples_aux;
	int interrupt_flags; /* on the AUX record of each interrupt */

	/* Adds the unit's files to sysfs. */
	void (*describe)(struct unit *unit);
	/* Opens a transaction: sets the stream's position and the tracer's room. */
	int (*begin)(struct tracer *tracer);
	/* Fills in the cell with this number. NULL if the plugin writes the trace. */
	void (*make_cell)(const struct tracer *tracer, u64 seq, u64 tag, u64 *words);
	/* Closes a transaction: sets the handle's head, and returns the AUX record's size. */
	unsigned long (*end)(struct tracer *tracer);

	/* The rest are optional. */
	int (*probe)(void);
	int (*check_event)(struct perf_event *event);
	unsigned int (*filter_count)(void);
	int (*check_filters)(struct list_head *filters);
	/* May point buffer->stream elsewhere. A failure reaches mmap() as ENOMEM. */
	int (*setup)(struct buffer *buffer, struct perf_event *event);
	void (*release)(struct buffer *buffer);
	/* Runs after each burst. Returns true if a fault stops the trace. */
	bool (*faults)(struct tracer *tracer);
	/* Makes all trace visible, for an AUX sample. */
	void (*flush)(struct tracer *tracer);
	int (*show_executed)(struct seq_file *file, void *unused);
};

extern const struct model pt_model, bts_model, spe_model, etr_model, etf_model, trbe_model;
extern const struct model executed_pt_model;
extern const struct model *model;

/* pmu.c */
/* Stands in for perf_allow_kernel(), which not every kernel exports. */
int allow_kernel(void);

/* tracer.c */
void tracers_init(void);
struct tracer *this_tracer(void);
void tracer_start(struct perf_event *event, int flags);
void tracer_stop(struct perf_event *event, int flags);
/* Writes the cells that are due. */
void tracer_catch_up(struct tracer *tracer);
/* For a begin(): writes at the head, with interrupts where a writable mapping needs them. */
int begin_at_head(struct tracer *tracer);

/* executed.c: talks to the QEMU plugin. */
/* Fails with -ENODEV if there is no plugin. */
int executed_probe(void);
int executed_setup(struct buffer *buffer, struct perf_event *event);
void executed_release(struct buffer *buffer);
/* An event's FIRST start on any CPU begins with a PSB. */
void executed_start(struct tracer *tracer, bool first);
void executed_stop(struct tracer *tracer);
int executed_show(struct seq_file *file, void *unused);

/* truth.c */
int truth_init(void);
void truth_exit(void);
/* Gives the stream its id, and lists it until stream_exit(). */
void stream_init(struct stream *stream, u8 *base, unsigned long size);
void stream_exit(struct stream *stream);
void note_change(const char *what, const struct stream *stream, u64 ns);
void note_event(struct perf_event *event);
void note_filters(struct perf_event *event);

/* sysfs.c */
struct text_file {
	const char *name, *text;
};

/* Adds a file under the unit's folder, making the folders in its path. */
__printf(3, 4) void add_file(struct unit *unit, const char *path, const char *format, ...);
/* Adds a table that ends with an empty row. */
void add_files(struct unit *unit, const char *folder, const struct text_file *files);
/* The same for files that the driver reads on CPU: while that is offline, they hold 0. */
void add_registers(struct unit *unit, const char *folder, const struct text_file *files, int cpu);
/* The first error that adding met, or 0. */
int files_error(void);
void remove_files(void);

#endif
