// SPDX-License-Identifier: GPL-2.0
/* Intel PT with executed=1: the QEMU plugin writes the trace of what the guest runs. */
#include <asm/desc.h>
#include <asm/trapnr.h>
#include <linux/io.h>
#include <linux/seq_file.h>
#include <linux/stringify.h>

#include "fakeaux.h"
#include "pt_request.h"

/* Below the top of its stack, an interrupt saves SS, RSP, RFLAGS, CS and then RIP. */
#define SAVED_IP_DEPTH 40
/* The first rounds include QEMU's translation of this code, and so are late. */
#define CLOCK_ROUNDS 1000

/* Aligned so that each lies within one page. */
static DEFINE_PER_CPU_ALIGNED(struct pt_request, requests) __aligned(512);
static_assert(sizeof(struct pt_request) <= 512);

static noinline __noclone bool send(enum pt_command command)
{
	struct pt_request *request = this_cpu_ptr(&requests);
	phys_addr_t address = slow_virt_to_phys(request);
	void *doorbell;

	asm("lea pt_doorbell(%%rip), %0" : "=r"(doorbell));
	doorbell = (void *)slow_virt_to_phys(doorbell);
	request->command = command;
	request->answered = false;
	request->tsc = rdtsc();
	/* The jump ends QEMU's block, and only between blocks are the registers in its memory. */
	asm volatile("jmp pt_doorbell\npt_doorbell: .byte " __stringify(PT_DOORBELL)
		     :
		     : "D"(address), "S"(doorbell)
		     : "memory");
	return request->answered;
}

static u64 saved_ip_below(u64 stack_top)
{
	return slow_virt_to_phys((void *)(stack_top - SAVED_IP_DEPTH));
}

static void describe_entry_stacks(struct pt_request *request)
{
	const struct x86_hw_tss *tss = &this_cpu_ptr(&cpu_tss_rw)->x86_tss;
	struct desc_ptr idt;
	int vector, count = 0;

	store_idt(&idt);
	request->saved_ip = saved_ip_below(tss->sp0);
	for (vector = 0; vector < FIRST_EXTERNAL_VECTOR && count < PT_MAX_IST_VECTORS; vector++) {
		const gate_desc *gate = (const gate_desc *)idt.address + vector;

		/* The stack of the VMM communication exception exists only under SEV-ES. */
		if (!gate->bits.ist || vector == X86_TRAP_VC)
			continue;
		request->ist_vectors[count].handler = gate_offset(gate);
		request->ist_vectors[count++].saved_ip =
			saved_ip_below(tss->ist[gate->bits.ist - 1]);
	}
}

static void describe_filters(struct pt_request *request, struct perf_event *event)
{
	struct perf_addr_filters_head *head = perf_event_addr_filters(event);
	const struct perf_addr_filter_range *range = event->addr_filter_ranges;
	struct perf_addr_filter *filter;

	request->range_count = 0;
	raw_spin_lock(&head->lock);
	list_for_each_entry (filter, &head->list, entry) {
		if (filter->action == PERF_ADDR_FILTER_ACTION_FILTER &&
		    request->range_count < PT_MAX_RANGES) {
			request->ranges[request->range_count].start = range->start;
			request->ranges[request->range_count++].size =
				range->start ? range->size : 0;
		}
		range++;
	}
	raw_spin_unlock(&head->lock);
}

int executed_probe(void)
{
	bool answered = true;
	int round;

	preempt_disable();
	for (round = 0; answered && round < CLOCK_ROUNDS; round++)
		answered = send(PT_SET_CLOCK);
	preempt_enable();
	if (!answered)
		pr_err("fakeaux: executed=1 needs the QEMU plugin; boot with run-guest -x\n");
	return answered ? 0 : -ENODEV;
}

int executed_setup(struct buffer *buffer, struct perf_event *event)
{
	unsigned long i, count = buffer->size / PT_PAGE_SIZE;

	buffer->page_table = kmalloc_array(count, sizeof(u64), GFP_KERNEL | __GFP_NOWARN);
	if (!buffer->page_table)
		return -ENOMEM;
	for (i = 0; i < count; i++)
		buffer->page_table[i] = slow_virt_to_phys(buffer->base + i * PT_PAGE_SIZE);
	return 0;
}

void executed_release(struct buffer *buffer)
{
	kfree(buffer->page_table);
}

void executed_start(struct tracer *tracer, bool first)
{
	struct pt_request *request = this_cpu_ptr(&requests);
	const struct perf_event_attr *attr = &tracer->event->attr;
	struct buffer *buffer = tracer->buffer;

	/* As in pt_config(), branches are traced unless the config says otherwise. */
	request->config = attr->config | (attr->config & PT_PASSTHROUGH ? 0 : PT_BRANCH);
	if (attr->exclude_user)
		request->config &= ~PT_BRANCH;
	request->want_psb = first;
	request->page_table = virt_to_phys(buffer->page_table);
	request->size = buffer->size;
	request->position = buffer->stream->position;
	request->room = buffer->overwrite ? U64_MAX : tracer->handle.size;
	request->byte_count = virt_to_phys(&buffer->stream->seq);
	describe_filters(request, tracer->event);
	if (!request->saved_ip)
		describe_entry_stacks(request);
	tracer->first_seq = buffer->stream->seq;
	send(PT_START);
}

void executed_stop(struct tracer *tracer)
{
	struct pt_request *request = this_cpu_ptr(&requests);
	struct stream *stream = tracer->buffer->stream;

	send(PT_STOP);
	stream->position = request->position;
	stream->written = stream->seq - tracer->first_seq;
	if (!request->room)
		perf_aux_output_flag(&tracer->handle, PERF_AUX_FLAG_TRUNCATED);
}

int executed_show(struct seq_file *file, void *unused)
{
	int cpu;

	for_each_possible_cpu (cpu)
		seq_printf(file, "cpu %d instructions %llu\n", cpu,
			   READ_ONCE(per_cpu(requests, cpu).instructions));
	return 0;
}
