#include "capture/triggers/kernel_hits.h"

#include "base/cursor.h"

void kernel_hit_set_attributes(struct perf_event_attr *attr)
{
	attr->sample_type = SAMPLE_ID_FIELDS | PERF_SAMPLE_RAW | PERF_SAMPLE_REGS_USER;
	/* Any one register will do: with it comes the ABI of the thread. */
	attr->sample_regs_user = 1;
	attr->sample_stack_user = 0;
	attr->sample_id_all = 1;
	attr->wakeup_events = 0;
}

static enum kernel_event switch_event(uint16_t misc)
{
	if (!(misc & PERF_RECORD_MISC_SWITCH_OUT))
		return KERNEL_SWITCH_IN;
	return misc & PERF_RECORD_MISC_SWITCH_OUT_PREEMPT ? KERNEL_PREEMPTED : KERNEL_BLOCKED;
}

bool kernel_hit_read(const struct record *record, struct kernel_probe probe, struct kernel_hit *hit)
{
	struct perf_event_attr attr = { 0 };
	struct sample sample;
	struct cursor fields;

	if (record->type == PERF_RECORD_SWITCH || record->type == PERF_RECORD_SWITCH_CPU_WIDE) {
		hit->event = switch_event(record->misc);
		return true;
	}
	kernel_hit_set_attributes(&attr);
	if (record->type != PERF_RECORD_SAMPLE || !record_read_sample(record, &attr, &sample))
		return false;
	hit->event = probe.event;
	hit->compat = sample.registers_abi == PERF_SAMPLE_REGS_ABI_32;
	fields = cursor_over(sample.raw, sample.raw_size);
	cursor_take(&fields, probe.offset);
	if (probe.event == KERNEL_WAKEUP || probe.event == KERNEL_THREAD_ID) {
		hit->number = (int32_t)cursor_u32(&fields);
		return !fields.failed;
	}
	hit->number = (int64_t)cursor_u64(&fields);
	if (probe.event == KERNEL_SYSCALL_ENTRY)
		cursor_copy(&fields, hit->arguments, sizeof(hit->arguments));
	else if (hit->compat)
		hit->result = (int32_t)cursor_u32(&fields);
	else
		hit->result = (int64_t)cursor_u64(&fields);
	return !fields.failed;
}
