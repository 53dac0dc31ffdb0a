// SPDX-License-Identifier: GPL-2.0
/* What all models share: a timer on each CPU that writes cells inside AUX transactions. */
#include "fakeaux.h"

/* A starved virtual CPU must not spend all its time catching up. */
#define MAX_CATCH_UP_NS (20 * NSEC_PER_MSEC)
#define MIN_TICK_US 50U

static unsigned long rate[64] = { 8 << 20 };
static unsigned int rate_count = 1, tick_us = 1000;
module_param_array(rate, ulong, &rate_count, 0644);
MODULE_PARM_DESC(rate, "bytes/s for cpu0,cpu1,...; the last value repeats");
module_param(tick_us, uint, 0644);
MODULE_PARM_DESC(tick_us, "interval between bursts");

static DEFINE_PER_CPU(struct tracer, tracers);

struct tracer *this_tracer(void)
{
	return this_cpu_ptr(&tracers);
}

int begin_at_head(struct tracer *tracer)
{
	struct perf_output_handle *handle = &tracer->handle;
	struct buffer *buffer = tracer->buffer;

	buffer->stream->position = handle->head % buffer->size;
	buffer->stream->written = 0;
	if (buffer->overwrite)
		return 0;
	tracer->room = handle->size / model->cell_size;
	if (handle->wakeup > handle->head)
		tracer->room = min_t(u64, tracer->room,
				     DIV_ROUND_UP(handle->wakeup - handle->head, model->cell_size));
	return tracer->room ? 0 : -ENOSPC;
}

static bool begin_transaction(struct tracer *tracer)
{
	tracer->buffer = perf_aux_output_begin(&tracer->handle, tracer->event);
	if (!tracer->buffer)
		return false;
	tracer->room = NO_INTERRUPT;
	if (model->begin(tracer)) {
		tracer->buffer = NULL;
		perf_aux_output_flag(&tracer->handle, PERF_AUX_FLAG_TRUNCATED);
		perf_aux_output_end(&tracer->handle, 0);
		return false;
	}
	atomic_inc(&tracer->buffer->stream->writers);
	return true;
}

/* The only place where aux_head is published. */
static void end_transaction(struct tracer *tracer)
{
	unsigned long size = model->end(tracer);

	atomic_dec(&tracer->buffer->stream->writers);
	tracer->buffer = NULL;
	smp_wmb(); /* the trace before the head */
	perf_aux_output_end(&tracer->handle, size);
}

static void write_cells(struct tracer *tracer, u64 count, u64 now)
{
	struct stream *stream = tracer->buffer->stream;
	int cpu = smp_processor_id();

	raw_spin_lock(&stream->lock);
	stream->written += count * model->cell_size;
	for (; count; count--, stream->seq++) {
		model->make_cell(tracer, stream->seq, cell_tag(stream->seq, cpu, stream->id),
				 (u64 *)(stream->base + stream->position));
		stream->position += model->cell_size;
		if (stream->position == stream->size)
			stream->position = 0;
	}
	stream->last_cpu = cpu;
	stream->last_ns = now;
	raw_spin_unlock(&stream->lock);
}

static u64 cells_due(struct tracer *tracer, u64 now)
{
	unsigned int row = min_t(unsigned int, smp_processor_id(), max(rate_count, 1U) - 1);
	u64 price = (u64)model->cell_size * NSEC_PER_SEC, cells;

	tracer->credit += min_t(u64, now - tracer->last_ns, MAX_CATCH_UP_NS) * READ_ONCE(rate[row]);
	tracer->last_ns = now;
	cells = tracer->credit / price;
	tracer->credit %= price;
	return cells;
}

/* What a driver's interrupt handler does: publish, and go on if there is space. */
static void interrupt(struct tracer *tracer, u64 now)
{
	struct stream *stream = tracer->buffer->stream;

	perf_aux_output_flag(&tracer->handle, model->interrupt_flags);
	end_transaction(tracer);
	if (!begin_transaction(tracer)) {
		note_change("full", stream, now);
		tracer->event->hw.state = PERF_HES_STOPPED;
	}
}

static void write_due_cells(struct tracer *tracer, u64 now)
{
	u64 cells;

	for (cells = cells_due(tracer, now); cells && tracer->buffer;) {
		u64 run = min(cells, tracer->room);

		write_cells(tracer, run, now);
		cells -= run;
		tracer->room -= run;
		if (!tracer->room)
			interrupt(tracer, now);
	}
}

/* The plugin cannot raise an interrupt, so the timer checks whether one is due. */
static void poll_plugin(struct tracer *tracer, u64 now)
{
	struct stream *stream = tracer->buffer->stream;

	stream->last_ns = tracer->last_ns = now;
	if (READ_ONCE(stream->seq) - tracer->first_seq >= tracer->room)
		interrupt(tracer, now);
}

void tracer_catch_up(struct tracer *tracer)
{
	u64 now = ktime_get_mono_fast_ns();

	/* An AUX sample may arrive in the middle of a burst. */
	if (tracer->producing || !tracer->buffer || now < tracer->last_ns)
		return;
	tracer->producing = true;
	if (model->make_cell)
		write_due_cells(tracer, now);
	else
		poll_plugin(tracer, now);
	if (tracer->buffer && model->faults && model->faults(tracer)) {
		note_change("fault", tracer->buffer->stream, now);
		end_transaction(tracer);
	}
	tracer->producing = false;
}

static ktime_t tick_period(void)
{
	return ns_to_ktime(max(tick_us, MIN_TICK_US) * NSEC_PER_USEC);
}

static enum hrtimer_restart tick(struct hrtimer *timer)
{
	struct tracer *tracer = container_of(timer, struct tracer, timer);

	tracer_catch_up(tracer);
	if (!tracer->buffer)
		return HRTIMER_NORESTART;
	hrtimer_forward_now(timer, tick_period());
	return HRTIMER_RESTART;
}

void tracer_start(struct perf_event *event, int flags)
{
	struct tracer *tracer = this_tracer();

	if (tracer->buffer)
		return;
	event->hw.state = PERF_HES_STOPPED;
	if (!begin_transaction(tracer))
		return;
	event->hw.state = 0;
	perf_event_addr_filters_sync(event);
	tracer->last_ns = ktime_get_mono_fast_ns();
	note_change("start", tracer->buffer->stream, tracer->last_ns);
	tracer->buffer->stream->last_cpu = smp_processor_id();
	/* A timer that has nothing to do would keep an idle CPU awake, and so writing trace. */
	if (model->make_cell || tracer->room != NO_INTERRUPT)
		hrtimer_start(&tracer->timer, tick_period(), HRTIMER_MODE_REL_PINNED_HARD);
}

void tracer_stop(struct perf_event *event, int flags)
{
	struct tracer *tracer = this_tracer();

	hrtimer_try_to_cancel(&tracer->timer);
	tracer_catch_up(tracer);
	event->hw.state = PERF_HES_STOPPED;
	if (tracer->buffer) {
		note_change("stop", tracer->buffer->stream, tracer->last_ns);
		end_transaction(tracer);
	}
}

void tracers_init(void)
{
	int cpu;

	for_each_possible_cpu (cpu) {
		struct hrtimer *timer = &per_cpu(tracers, cpu).timer;

#if LINUX_VERSION_CODE >= KERNEL_VERSION(6, 13, 0)
		hrtimer_setup(timer, tick, CLOCK_MONOTONIC, HRTIMER_MODE_REL_PINNED_HARD);
#else
		hrtimer_init(timer, CLOCK_MONOTONIC, HRTIMER_MODE_REL_PINNED_HARD);
		timer->function = tick;
#endif
	}
}
