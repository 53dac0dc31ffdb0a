/*
 * Tests snapshots of running trace, with the copier delayed at each of its steps in turn.
 *
 * This file replaces capture/system/kernel.c. A step is either side of a system call, or the first
 * access to a page of the buffer: the pages are kept unreadable, and the fault handler runs the
 * model of the hardware. Each byte of trace is a function of its true stream offset, which is how
 * snapshots are checked. The time is too: tests/unit/unit.mk wraps the clocks, so the host's speed
 * does not affect the rates.
 */
#include <signal.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>
#include <unistd.h>

#include "base/memory.h"
#include "capture/session/session.h"
#include "capture/system/kernel.h"
#include "support/unit.h"

#define START_NS (100 * NS_PER_S)

enum {
	SYNC_PERIOD = 512,
	RECORDS_SIZE = 64 * 1024,
	MAX_ENDS = 32,
	ROUNDS = 4, /* each finds the buffer in another state */
	SLOW_NS_PER_KIB = 10000000,
	FAST_NS_PER_KIB = 8000,
	RUNNING_TID = 100, /* the event of this thread is on the CPU */
	OTHER_TID = 101,
};

struct variant {
	const struct source *source;
	unsigned record_size;
	bool loops;    /* the same bytes between timestamps */
	bool inherits; /* so the head is published by a disable, and at each switch */
	bool drops;    /* the records of a stall are lost */
	bool fast;     /* too fast to keep running until the copier has a lead */
	int32_t named; /* the thread that a switch record names, or 0 */
	/* As in real PT: sync points drift against the buffer, and bytes reach memory in pieces. */
	unsigned drift;
	unsigned piece;
};

static struct {
	struct variant variant;
	uint64_t size;
	uint8_t *writable;
	uint8_t *watched; /* the same memory */
	uint8_t *open_pages[2];
	struct perf_event_mmap_page control;
	uint8_t records[RECORDS_SIZE];
	bool running;
	bool dropping;
	uint64_t written;
	uint64_t buffered; /* so many of those bytes are not in memory yet */
	uint64_t aux_offset;
	uint64_t reported; /* an AUX offset */
	uint64_t clock_readings;
	uint64_t ns_per_kib;
	uint64_t idle_ns; /* before the first byte */
	uint64_t slack;   /* the driver pads even with this much room to spare */

	/* In the snapshot that is being taken: */
	uint64_t steps;
	uint64_t stall_step;
	uint64_t stall_size;
	uint64_t trickle;        /* written at every step */
	uint64_t burst;          /* and at every step after the first stop */
	uint64_t ends[MAX_ENDS]; /* the true stream offset at each publication */
	size_t end_count;
	size_t stop_count;
	size_t disable_count;
	size_t restart_count;
	uint64_t stopped_steps;
} model;

static struct {
	struct source source;
	struct capture_shared shared;
	struct session session;
	struct event event;
	struct event_fd event_fds[2]; /* each fd is the number of its thread */
	/* All buffers map the same modelled hardware. Most tests use only the first. */
	struct event_mmap mmaps[3];
	struct buffer buffers[3];
	uint64_t saved; /* a true stream offset */
} rig;

/* ---- The hardware and its driver ---- */

static uint64_t time_at(uint64_t stream_offset)
{
	return START_NS + model.idle_ns + stream_offset * model.ns_per_kib / KIB;
}

/* A reading takes a nanosecond, so that a stop has a length. */
uint64_t __wrap_clock_monotonic_ns(void)
{
	return time_at(model.written) + model.clock_readings++;
}

uint64_t __wrap_clock_ticks(void)
{
	return time_at(model.written);
}

static uint8_t pt_byte(uint64_t stream_offset)
{
	uint64_t at = stream_offset % (SYNC_PERIOD + model.variant.drift);

	if (at < 16)
		return at % 2 ? 0x82 : 0x02;
	if (at < 24)
		return (uint8_t)((time_at(stream_offset - at) << 8 | 0x19) >> 8 * (at - 16));
	if (at < 26)
		return at % 2 ? 0x23 : 0x02;
	return model.variant.loops ? 0xfe : (uint8_t)(4 + 2 * (stream_offset * 2654435761U % 61));
}

/*
 * Other sources get SPE-like records: the record's number as an address, then padding and an end
 * packet.
 */
static uint8_t byte_at(uint64_t stream_offset)
{
	uint64_t size = model.variant.record_size, at = stream_offset % size;

	if (model.variant.source == &intel_pt_source)
		return pt_byte(stream_offset);
	if (at <= 8)
		return at ? (uint8_t)(stream_offset / size >> 8 * (at - 1)) : 0xb0;
	return at == size - 1;
}

static void send_record(uint32_t type, const uint64_t *words, size_t count)
{
	struct bytes record = { 0 };
	size_t start = record_begin(&record, type, 0);

	bytes_add(&record, words, count * sizeof(*words));
	record_end(
		&record, start, SAMPLE_ID_FIELDS,
		&(struct sample_id){ .tid = model.variant.named, .time = time_at(model.written) });
	for (size_t i = 0; i < record.size; i++)
		model.records[model.control.data_head++ % RECORDS_SIZE] = record.data[i];
	bytes_free(&record);
}

static void flush(void)
{
	for (; model.buffered; model.buffered--)
		model.writable[(model.aux_offset - model.buffered) & (model.size - 1)] =
			byte_at(model.written - model.buffered);
}

static void publish(void)
{
	uint64_t size = model.aux_offset - model.reported, head = model.aux_offset;

	flush();
	if (model.variant.source->head == HEAD_OFFSET) {
		head %= model.size;
		size = model.size;
	} else if (model.variant.source->head == HEAD_WRAPPING) {
		head = model.reported % model.size + size;
	}
	if (model.dropping)
		send_record(PERF_RECORD_LOST, (uint64_t[]){ 0, 1 }, 2);
	else if (size)
		send_record(PERF_RECORD_AUX, (uint64_t[]){ head, size, PERF_AUX_FLAG_OVERWRITE },
			    3);
	model.control.aux_head = head;
	model.reported = model.aux_offset;
	model.ends[model.end_count++ % MAX_ENDS] = model.written;
}

/* SPE interrupts at each half, and pads up to it; TRBE at each lap. */
static void interrupt_if_due(void)
{
	uint64_t part = model.variant.source == &arm_spe_source ? model.size / 2 : model.size;
	uint64_t room = (part - model.aux_offset % part) % part;

	if (model.variant.source == &intel_pt_source ||
	    room >= model.variant.record_size + model.slack)
		return;
	publish();
	memset(model.writable + model.aux_offset % model.size, 0, room);
	model.reported = model.aux_offset += room;
}

static void run_hardware(uint64_t size)
{
	for (uint64_t end = model.written + size; model.running && model.written < end;) {
		model.aux_offset += model.variant.record_size;
		model.written += model.variant.record_size;
		model.buffered += model.variant.record_size;
		if (!model.variant.piece || model.aux_offset % model.variant.piece == 0)
			flush();
		interrupt_if_due();
	}
}

static void step(void)
{
	model.stopped_steps += !model.running;
	run_hardware(model.trickle + (model.stop_count ? model.burst : 0));
	if (++model.steps != model.stall_step)
		return;
	model.dropping = model.variant.drops;
	run_hardware(model.stall_size);
	model.dropping = false;
	if (model.variant.inherits && model.running)
		publish();
}

/* Two pages stay open, since one read may span both. */
static void on_fault(int signal, siginfo_t *info, void *context)
{
	uint64_t page = kernel_page_size();
	uint64_t offset = (uintptr_t)info->si_addr - (uintptr_t)model.watched;

	(void)signal;
	(void)context;
	if (offset >= model.size)
		abort();
	if (model.open_pages[0])
		mprotect(model.open_pages[0], page, PROT_NONE);
	model.open_pages[0] = model.open_pages[1];
	model.open_pages[1] = model.watched + offset / page * page;
	mprotect(model.open_pages[1], page, PROT_READ);
	step();
}

bool kernel_control(int fd, unsigned long request, uintptr_t argument)
{
	(void)argument;
	model.restart_count += request == PERF_EVENT_IOC_PERIOD;
	model.disable_count += request == PERF_EVENT_IOC_DISABLE;
	step();
	if (fd != RUNNING_TID)
		return true;
	if (model.running && request != PERF_EVENT_IOC_ENABLE) {
		publish();
		model.stop_count++;
	}
	if (request != PERF_EVENT_IOC_PERIOD)
		model.running = request == PERF_EVENT_IOC_ENABLE;
	step();
	return true;
}

int kernel_open(union event_attr *attr, int32_t tid, int32_t cpu, int group_fd)
{
	fail_msg("opened %p for %d on %d in %d", (void *)attr, tid, cpu, group_fd);
	return -1;
}

void *kernel_map(int fd, uint64_t offset, size_t size, bool writable)
{
	return mmap(NULL, size, writable ? PROT_READ | PROT_WRITE : PROT_NONE, MAP_SHARED, fd,
		    (off_t)offset);
}

void kernel_unmap(void *address, size_t size)
{
	munmap(address, size);
}

uint64_t kernel_page_size(void)
{
	return (uint64_t)sysconf(_SC_PAGESIZE);
}

const char *kernel_pmu_folder(void)
{
	return "/nonexistent";
}

/* ---- A recording of one buffer ---- */

static uint64_t sync_period(const struct event *event)
{
	(void)event;
	return SYNC_PERIOD;
}

static bool timed(const struct event *event)
{
	(void)event;
	return true;
}

static void start_model(const struct variant *variant, uint64_t size, uint64_t ns_per_kib)
{
	int fd = memfd_create("trace", 0);

	memset(&model, 0, sizeof(model));
	assert_return_code(ftruncate(fd, (off_t)size), 0);
	model.variant = *variant;
	model.size = size;
	model.writable = kernel_map(fd, 0, size, true);
	model.watched = kernel_map(fd, 0, size, false);
	model.ns_per_kib = ns_per_kib;
	model.running = true;
	close(fd);
	sigaction(SIGSEGV, &(struct sigaction){ .sa_sigaction = on_fault, .sa_flags = SA_SIGINFO },
		  NULL);
}

static void add_buffer(void)
{
	struct event_mmap *mmap = &rig.mmaps[rig.session.mmap_count++];
	struct buffer *buffer = &rig.buffers[rig.session.buffer_count++];

	*mmap = (struct event_mmap){ &rig.session.plan, .event_fds = rig.event_fds,
				     .event_fd_count = model.variant.named ? 2 : 1,
				     .buffer = buffer,
				     .records = { &model.control, model.records, RECORDS_SIZE,
						  model.watched, model.size } };
	*buffer = (struct buffer){ &trace_buffer_kind,
				   .plan = &rig.session.plan,
				   .clock = &rig.shared.clock,
				   .cpus = must_strdup("0"),
				   .size = model.size,
				   .on = true,
				   .recent = QUEUE_OF(struct aux_event),
				   .trend = QUEUE_OF(uint64_t) };
	*ARRAY_ADD(buffer->mmaps, buffer->mmap_count) = mmap;
	buffer->kind->start(buffer);
}

static void start(const struct variant *variant, uint64_t size, uint64_t ns_per_kib)
{
	struct plan *plan = &rig.session.plan;

	memset(&rig, 0, sizeof(rig));
	start_model(variant, size, ns_per_kib);
	rig.source = *variant->source;
	if (variant->source == &intel_pt_source) {
		rig.source.sync_period = sync_period;
		rig.source.timed = timed;
	}
	rig.shared.clock = (struct perf_clock){ .monotonic = true, .conversion.mult = 1 };
	rig.session = (struct session){ &rig.shared, .mmaps = rig.mmaps, .buffers = rig.buffers,
					.copy_bytes_per_s = FIRST_COPY_BYTES_PER_S };
	*plan = (struct plan){ .source = &rig.source,
			       .mode = MODE_SNAPSHOT,
			       .inherit = variant->inherits,
			       .list = { .events = &rig.event, .count = 1 } };
	rig.event_fds[0] = (struct event_fd){ RUNNING_TID, .tid = RUNNING_TID, .toggled = true };
	rig.event_fds[1] = (struct event_fd){ OTHER_TID, .tid = OTHER_TID, .toggled = true };
	add_buffer();
	if (variant->named)
		send_record(PERF_RECORD_SWITCH, (uint64_t[]){ 0 }, 0);
}

static void finish(void)
{
	for (size_t i = 0; i < rig.session.buffer_count; i++) {
		buffer_free(&rig.buffers[i]);
		sideband_free(&rig.mmaps[i].sideband);
	}
	bytes_free(&rig.session.collected.bytes);
	free(rig.session.collected.arrivals);
	kernel_unmap(model.writable, model.size);
	kernel_unmap(model.watched, model.size);
}

/* Whether the snapshot is the trace that ends at END. */
static bool ends_at(const struct snapshot *snapshot, uint64_t end)
{
	for (size_t i = snapshot->chunk_count; i--;) {
		const struct extent *bytes = &snapshot->chunks[i].bytes;

		for (uint64_t at = bytes->size; at--;)
			if (!end || extent_memory(bytes)[at] != byte_at(--end))
				return false;
	}
	return true;
}

struct outcome {
	uint64_t early;    /* bytes that it holds from before the request */
	bool kept_running; /* the buffer was never read while it was stopped */
};

static void assert_loss(const struct snapshot *snapshot, uint64_t start)
{
	struct tally lost = snapshot->summary.buffers->lost;

	if (lost.certainty == CERTAINTY_EXACT)
		assert_int_equal(lost.value, sub_sat(start, rig.saved));
	else
		assert_in_range(lost.value, 0, sub_sat(start, rig.saved));
	if (start > rig.saved && snapshot->chunk_count)
		assert_true(snapshot->chunks[0].restart);
	if (start > rig.saved && model.variant.source == &arm_spe_source)
		assert_int_equal(start % model.variant.record_size, 0);
}

/*
 * Takes a snapshot, and checks that it is not torn, ends at a published head, and reports all its
 * loss.
 */
static struct outcome snap(struct copy_request request)
{
	struct snapshot *snapshot = session_begin_snapshot(&rig.session);
	uint64_t asked_at = model.written, start;
	size_t end = 0;

	model.steps = model.end_count = model.stop_count = model.stopped_steps = 0;
	model.disable_count = 0;
	session_take_all(&rig.session, &request, snapshot);
	assert_true(model.running);
	assert_in_range(snapshot->summary.pause_ns, 1, UNKNOWN - 1);
	assert_in_range(model.end_count, 1, MAX_ENDS);
	while (end < model.end_count && !ends_at(snapshot, model.ends[end]))
		end++;
	if (end == model.end_count)
		fail_msg("torn by %lu bytes at step %lu", model.stall_size, model.stall_step);
	start = model.ends[end] - snapshot->summary.buffers->bytes;
	assert_loss(snapshot, start);
	rig.saved = model.ends[end];
	snapshot_free(snapshot);
	/* A disable and its enable have two steps between them, and one for each other thread. */
	return (struct outcome){
		sub_sat(asked_at, start),
		model.stopped_steps <=
			(model.variant.inherits ? 3 * (1 + rig.mmaps->event_fd_count) : 0)
	};
}

static void prefault(void)
{
	FOR_EACH_BUFFER (buffer, &rig.session)
		while (buffer->kind->prefault(buffer, UINT64_MAX))
			;
}

static void write_and_drain(uint64_t size)
{
	model.stall_step = 0;
	run_hardware(size);
	session_drain(&rig.session);
}

static const struct copy_request unsaved = { .max = UINT64_MAX };

static void is_never_torn(void **state)
{
	const struct variant *variant = *state;
	const uint64_t size = 8 * kernel_page_size();
	const uint64_t amounts[] = { 700,  size / 2,   size - 1000, size - 100,
				     size, size + 100, size + 1000, 2 * size + size / 3 };
	unsigned seed = 1, kept_running = 0, count = 0;

	start(variant, size, variant->fast ? FAST_NS_PER_KIB : SLOW_NS_PER_KIB);
	model.trickle = 1;
	for (size_t amount = 0; amount < ROUNDS * COUNT_OF(amounts); amount++) {
		for (uint64_t at = 1, last = 1; at <= last; at++, count++) {
			int dice = rand_r(&seed);

			write_and_drain(amounts[dice % COUNT_OF(amounts)] + dice / 64 % 64);
			model.stall_step = at;
			model.stall_size = amounts[amount % COUNT_OF(amounts)];
			kept_running +=
				snap((struct copy_request){ dice / 4096 % 5 ? UINT64_MAX : size / 3,
							    .whole = dice / 65536 % 5 == 0 })
					.kept_running;
			last = max_u64(last, model.steps);
		}
	}
	/* Stopping every time would pass the rest. */
	assert_in_range(kept_running, variant->fast ? 0 : count / 5, count);
	finish();
}

/* Padding overwrites the oldest trace, and no record reports it until more is written. */
static void padding_is_not_taken_for_trace(void **state)
{
	const struct variant spe = { &arm_spe_source, .record_size = 24 };
	const uint64_t half = 4 * kernel_page_size(), record = spe.record_size;
	unsigned kept_running = 0;

	(void)state;
	for (uint64_t at = 1, last = 1; at <= last; at++) {
		start(&spe, 2 * half, SLOW_NS_PER_KIB);
		/* What is unsaved then begins under the padding of the next lap. */
		write_and_drain((half / record - 5) * record);
		snap(unsaved);
		write_and_drain((2 * (half / record) - 15) * record);
		model.slack = model.stall_size = 10 * record;
		model.stall_step = at;
		kept_running += snap(unsaved).kept_running;
		last = max_u64(last, model.steps);
		finish();
	}
	assert_true(kept_running);
}

/*
 * Sync points are identical up to their timestamps, so overwriting only the start of one can hide a
 * lap.
 */
static void a_lap_into_the_anchor_is_seen(void **state)
{
	const struct variant pt = { &intel_pt_source, .record_size = 1, .inherits = true };
	const uint64_t size = 8 * kernel_page_size();

	(void)state;
	for (uint64_t at = 1, last = 1; at <= last; at++) {
		start(&pt, size, SLOW_NS_PER_KIB);
		write_and_drain(size + size / 2 + 100);
		model.stall_step = at;
		model.stall_size = size - 90;
		snap(unsaved);
		last = max_u64(last, model.steps);
		write_and_drain(1000);
		snap(unsaved);
		finish();
	}
}

static const struct variant plain[] = {
	{ &intel_pt_source, .record_size = 1 },
	{ &arm_spe_source, .record_size = 24 },
	{ &cs_etm_source, .record_size = 16 },
};

/* Wraps a buffer of 2 MiB, and reads the gauge meanwhile. */
static void start_and_wrap(const struct variant *variant, uint64_t ns_per_kib)
{
	struct reading reading;

	start(variant, 2 * MIB, ns_per_kib);
	for (int i = 0; i < 2; i++) {
		write_and_drain(model.size * 3 / 4);
		buffer_read(rig.buffers, UINT64_MAX, &reading);
	}
}

static void slow_trace_keeps_running(void **state)
{
	(void)state;
	for (size_t i = 0; i < COUNT_OF(plain); i++) {
		struct outcome outcome;

		start_and_wrap(&plain[i], SLOW_NS_PER_KIB);
		model.trickle = 24;
		outcome = snap(unsaved);
		assert_true(outcome.kept_running);
		assert_int_equal(model.stop_count, 3);
		assert_in_range(outcome.early, model.size * 97 / 100, model.size);

		/*
		 * With most of the buffer saved, the hardware is far from the bytes that are
		 * copied.
		 */
		write_and_drain(model.size / 2);
		assert_true(snap(unsaved).kept_running);
		assert_int_equal(model.stop_count, 2);
		finish();
	}
}

/*
 * The hardware overwrites 1/20 of the buffer during the copy, but only bytes that are already
 * copied.
 */
static void what_is_copied_in_time_is_kept(void **state)
{
	(void)state;
	for (size_t i = 0; i < COUNT_OF(plain); i++) {
		struct outcome outcome;

		start_and_wrap(&plain[i], SLOW_NS_PER_KIB);
		model.burst = kernel_page_size() / 20;
		outcome = snap(unsaved);
		assert_true(outcome.kept_running);
		assert_in_range(outcome.early, model.size * 985 / 1000, model.size);
		finish();
	}
}

/*
 * The hardware writes at a tenth of the copier's speed, so an eighth would be too short a lead. The
 * buffer is large, because in this model a look at a tripwire takes as long as copying a page.
 */
static void the_first_lead_is_long_enough_for_the_rest_of_the_copy(void **state)
{
	struct outcome outcome;

	(void)state;
	start(&plain[0], 2048 * kernel_page_size(), SLOW_NS_PER_KIB);
	write_and_drain(model.size * 5 / 4);
	prefault();
	model.burst = kernel_page_size() / 10;
	outcome = snap(unsaved);
	assert_true(outcome.kept_running);
	assert_int_equal(model.stop_count, 3);
	assert_in_range(outcome.early, model.size * 96 / 100, model.size);
	finish();
}

static void fast_trace_is_stopped_only_until_there_is_a_lead(void **state)
{
	(void)state;
	for (size_t i = 0; i < COUNT_OF(plain); i++) {
		struct outcome outcome;

		/* 1G/s, against a copier that is assumed to manage 4G/s. */
		start_and_wrap(&plain[i], 1000);
		prefault();
		model.burst = kernel_page_size() / 4;
		outcome = snap(unsaved);
		assert_int_equal(model.disable_count, 1);
		assert_in_range(model.stopped_steps, model.steps / 8, model.steps / 3);
		assert_in_range(outcome.early, model.size * 99 / 100, model.size);
		finish();
	}
}

/* A buffer that resumes before the end of its copy is restarted once more, to validate the rest. */
static void more_than_two_fast_buffers_stay_stopped_until_copied(void **state)
{
	(void)state;
	for (size_t count = 2; count <= 3; count++) {
		struct snapshot *snapshot;

		start(&plain[0], 2 * MIB, 2000);
		while (rig.session.buffer_count < count)
			add_buffer();
		write_and_drain(model.size * 5 / 4);
		prefault();
		snapshot = session_begin_snapshot(&rig.session);
		session_take_all(&rig.session, &unsaved, snapshot);
		assert_int_equal(model.disable_count, count);
		assert_int_equal(model.restart_count, count == 2 ? 2 : 0);
		assert_int_equal(summary_trace_bytes(&snapshot->summary), count * model.size);
		snapshot_free(snapshot);
		finish();
	}
}

/*
 * The trace looks slow at first, and is then written at up to the copier's own speed. It must not
 * get past the copier's lead, which would lose all of that.
 */
static void a_burst_is_outrun_or_stopped_in_time(void **state)
{
	(void)state;
	for (uint64_t eighths = 1; eighths <= 8; eighths++) {
		struct outcome outcome;

		start_and_wrap(&plain[eighths % COUNT_OF(plain)], SLOW_NS_PER_KIB);
		model.burst = kernel_page_size() * eighths / 8;
		outcome = snap(unsaved);
		if (eighths <= 2)
			assert_true(outcome.kept_running);
		if (eighths >= 5)
			assert_false(outcome.kept_running);
		assert_in_range(outcome.early, model.size * 89 / 100, model.size);
		finish();
	}
}

/* The copier is delayed while it extends its lead, so that the hardware gets near it or past it. */
static void a_growing_lead_is_never_torn(void **state)
{
	const uint64_t size = 32 * kernel_page_size();

	(void)state;
	for (size_t i = 0; i < COUNT_OF(plain); i++) {
		size_t most_stops = 0;

		start(&plain[i], size, SLOW_NS_PER_KIB);
		model.burst = kernel_page_size() / 10;
		for (uint64_t at = 1, last = 1; at <= last; at++) {
			write_and_drain(size + size / 8);
			model.stall_step = at;
			model.stall_size = size / (at % 3 * 8 + 4);
			snap(unsaved);
			last = max_u64(last, model.steps);
			most_stops = max_u64(most_stops, model.stop_count);
		}
		assert_in_range(most_stops, 4, MAX_ENDS);
		finish();
	}
}

/* If the switch record names the wrong thread, the head stays, and every thread is disabled. */
static void only_the_running_thread_is_stopped(void **state)
{
	(void)state;
	for (size_t i = 0; i < 2 * COUNT_OF(plain); i++) {
		struct variant variant = plain[i / 2];

		variant.inherits = true;
		variant.named = i % 2 ? OTHER_TID : RUNNING_TID;
		start(&variant, 32 * kernel_page_size(), SLOW_NS_PER_KIB);
		write_and_drain(model.size * 5 / 4);
		model.trickle = 24;
		assert_in_range(snap(unsaved).early, model.size * 9 / 10, model.size);
		assert_int_equal(model.stop_count, 3);
		assert_int_equal(model.disable_count, i % 2 ? 3 * 2 : 0);
		finish();
	}
}

static void start_fast_and_write_little(uint64_t idle_ns)
{
	struct reading reading;

	start(&plain[0], 2 * MIB, 1000);
	model.idle_ns = idle_ns;
	for (int look = 0; look < 2; look++) {
		write_and_drain(model.size / 32);
		buffer_read(rig.buffers, UINT64_MAX, &reading);
	}
}

/* Copying a full buffer would take too long at this rate, but there is little to copy. */
static void only_what_is_held_counts_towards_a_stop(void **state)
{
	(void)state;
	start_fast_and_write_little(0);
	assert_true(snap((struct copy_request){ UINT64_MAX, .whole = true }).kept_running);
	finish();
}

/* A CPU that has just woken up has not been writing at its present rate all along. */
static void idle_time_does_not_count_as_trace(void **state)
{
	(void)state;
	start_fast_and_write_little(10 * NS_PER_S);
	assert_true(snap(unsaved).kept_running);
	finish();
}

#define STALLS(title, ...)                                                                         \
	{                                                                                          \
		.name = (title), .test_func = is_never_torn,                                       \
		.initial_state = &(struct variant){ __VA_ARGS__ },                                 \
	}

int main(void)
{
	const struct CMUnitTest tests[] = {
		STALLS("pt", &intel_pt_source, .record_size = 1),
		STALLS("pt in a loop", &intel_pt_source, .record_size = 1, .loops = true),
		STALLS("pt of a task", &intel_pt_source, .record_size = 1, .inherits = true),
		STALLS("pt in pieces of 16", &intel_pt_source, .record_size = 1, .drift = 7,
		       .piece = 16),
		STALLS("pt of a task in pieces of 64", &intel_pt_source, .record_size = 1,
		       .inherits = true, .drift = 7, .piece = 64),
		STALLS("pt of a named thread", &intel_pt_source, .record_size = 1, .inherits = true,
		       .named = RUNNING_TID),
		STALLS("fast pt", &intel_pt_source, .record_size = 1, .fast = true),
		STALLS("fast spe", &arm_spe_source, .record_size = 24, .fast = true),
		STALLS("spe of a wrongly named thread", &arm_spe_source, .record_size = 24,
		       .inherits = true, .named = OTHER_TID),
		STALLS("spe", &arm_spe_source, .record_size = 24),
		STALLS("spe of a task", &arm_spe_source, .record_size = 24, .inherits = true),
		STALLS("spe, losing records", &arm_spe_source, .record_size = 16, .drops = true),
		STALLS("trbe", &cs_etm_source, .record_size = 16),
		STALLS("trbe, losing records", &cs_etm_source, .record_size = 16, .drops = true),
		cmocka_unit_test(padding_is_not_taken_for_trace),
		cmocka_unit_test(a_lap_into_the_anchor_is_seen),
		cmocka_unit_test(slow_trace_keeps_running),
		cmocka_unit_test(what_is_copied_in_time_is_kept),
		cmocka_unit_test(the_first_lead_is_long_enough_for_the_rest_of_the_copy),
		cmocka_unit_test(fast_trace_is_stopped_only_until_there_is_a_lead),
		cmocka_unit_test(more_than_two_fast_buffers_stay_stopped_until_copied),
		cmocka_unit_test(a_burst_is_outrun_or_stopped_in_time),
		cmocka_unit_test(a_growing_lead_is_never_torn),
		cmocka_unit_test(only_the_running_thread_is_stopped),
		cmocka_unit_test(only_what_is_held_counts_towards_a_stop),
		cmocka_unit_test(idle_time_does_not_count_as_trace),
	};

	return cmocka_run_group_tests(tests, NULL, NULL);
}
