#include "decode/explain/goroutine.h"

#include <stdlib.h>
#include <string.h>

#include "base/memory.h"
#include "base/text.h"
#include "decode/explain/causes.h"
#include "decode/explain/wording.h"
#include "decode/machine/wait_log.h"

enum {
	/* Sampling errs by less. Beyond this, several goroutines were in the function at once. */
	MAX_TOTAL_PERCENT = 110,
	MOST_PERCENT = 80,
};

/* The parts of the threads' accounts that may be the goroutine's. It borrows from them. */
struct selection {
	const struct summary *summary;
	struct account account;
	uint64_t wait_ns;
	bool has_other_thread;
};

static bool is_span(const struct summary *summary)
{
	return summary->trigger && strcmp(summary->trigger, "between") == 0;
}

struct go_threads go_threads_add(struct accounts *accounts, const struct account *own,
				 const struct stall *stall)
{
	const struct decoding *decoding = accounts->decoding;
	struct go_threads threads = { { own }, 1 };
	const struct logged_thread *thread;

	/* No function identifies a span in a stack. */
	if (is_span(&decoding->snapshot->summary))
		return threads;
	for (size_t at = 0; threads.count < MAX_GO_THREADS &&
			    (thread = map_next(&decoding->wait_log->threads, &at));) {
		int32_t pid;

		decoding_thread_name(decoding, thread->tid, stall->period.to_ns, &pid);
		if (pid > 0 && pid == own->pid && thread->tid != own->tid)
			threads.all[threads.count++] =
				accounts_add(accounts, thread->tid, &stall->period, 1, true);
	}
	return threads;
}

static bool is_in_runtime(const char *name)
{
	return text_starts(name, "runtime.") || text_starts(name, "runtime/internal/") ||
	       text_starts(name, "internal/runtime/");
}

/*
 * A whole stack ends in runtime.goexit. One that was cut may have lost the timed function, so on
 * the stall's own thread it is enough that it is not the scheduler's.
 */
static bool may_be_of_call(const struct summary *summary, const struct stack *stack, bool is_own)
{
	bool in_program = false, is_whole = false;

	for (; stack; stack = stack->caller) {
		const char *name = stack->function->name;

		if (!name || name[0] == '[')
			continue;
		if (summary_timed_function(summary, name))
			return true;
		in_program |= !is_in_runtime(name) && function_is_own(stack->function);
		is_whole |= text_starts(name, "runtime.goexit");
	}
	return is_own && in_program && (!is_whole || is_span(summary));
}

/* A wait for a CPU is the call's if the thread ran little else, which MOSTLY_CALL says. */
static bool is_selected(const struct selection *selection, const struct cause *cause, bool is_own,
			bool mostly_call)
{
	if (cause->kind == CAUSE_RUNQUEUE)
		return mostly_call;
	if (cause->kind == CAUSE_THROTTLED || cause->kind == CAUSE_STOPPED ||
	    cause->kind == CAUSE_UNKNOWN)
		return is_own;
	return may_be_of_call(selection->summary, cause->stack, is_own);
}

static bool is_same_place(const struct cause *a, const struct cause *b)
{
	return a->kind == b->kind && a->missing == b->missing &&
	       (a->stack == b->stack || a->kind == CAUSE_RUNQUEUE);
}

/* Of the shares of one place, the largest gives the culprits. */
static void add_share(struct selection *selection, const struct share *share)
{
	struct account *account = &selection->account;

	selection->wait_ns += share->cause.ns;
	for (size_t i = 0; i < account->share_count; i++) {
		struct share *known = account->shares[i];
		uint64_t ns = known->cause.ns + share->cause.ns;
		uint64_t count = known->cause.count + share->cause.count;

		if (!is_same_place(&known->cause, &share->cause))
			continue;
		if (share->cause.ns > known->cause.ns)
			*known = *share;
		known->cause.ns = ns;
		known->cause.count = count;
		return;
	}
	*ARRAY_ADD(account->shares, account->share_count) = must_copy(share, 1, sizeof(*share));
}

static void select_from(struct selection *selection, const struct account *thread, bool is_own)
{
	struct map *weights = &selection->account.weights;
	uint64_t all = 0, kept = 0, before_ns = selection->wait_ns;
	struct stack_weight *item;

	for (size_t at = 0; (item = map_next(&thread->weights, &at));) {
		all += item->weight;
		if (may_be_of_call(selection->summary, item->user, is_own)) {
			kept += item->weight;
			map_put(weights, weights->count, item);
		}
	}
	for (size_t i = 0; i < thread->share_count; i++)
		if (is_selected(selection, &thread->shares[i]->cause, is_own,
				kept && is_percent_of(kept, MOST_PERCENT, all)))
			add_share(selection, thread->shares[i]);
	selection->account.run_ns += kept ? scale(thread->run_ns, kept, all) : 0;
	selection->has_other_thread |= !is_own && (kept || selection->wait_ns > before_ns);
}

static struct selection select_threads(const struct decoding *decoding,
				       const struct go_threads *threads, size_t count)
{
	struct selection selection = { &decoding->snapshot->summary,
				       .account = { .runs = threads->all[0]->runs,
						    .run_count = threads->all[0]->run_count } };

	for (size_t i = 0; i < count; i++)
		select_from(&selection, threads->all[i], i == 0);
	return selection;
}

static void selection_free(struct selection *selection)
{
	for (size_t i = 0; i < selection->account.share_count; i++)
		free(selection->account.shares[i]);
	free(selection->account.shares);
	map_free(&selection->account.weights, NULL);
}

static char *describe_limits(const struct stall *stall, const struct selection *selection)
{
	char text[1024] = "";

	if (stall->details->first_tid)
		text_format(text, sizeof(text), "The goroutine began this %s on thread %d. ",
			    stall->noun, stall->details->first_tid);
	if (is_span(selection->summary))
		text_append(text, sizeof(text), "The causes cover all goroutines of thread %d.",
			    stall->tid);
	else if (selection->has_other_thread)
		text_append(
			text, sizeof(text),
			"The causes cover all threads while they were in %.200s, also for other "
			"goroutines.",
			stall->what);
	else
		text_append(text, sizeof(text),
			    "The causes cover thread %d while it was in %.200s, also for other "
			    "goroutines.",
			    stall->tid, stall->what);
	return must_strdup(text);
}

void goroutine_find_causes(const struct decoding *decoding, const struct go_threads *threads,
			   struct stall *stall)
{
	struct selection selection = select_threads(decoding, threads, threads->count);
	uint64_t length = period_length(stall->period), *run_ns = &selection.account.run_ns;
	struct share rest = { .cause = { CAUSE_UNKNOWN, .count = 1, .longest = stall->period,
					 .cpu = -1, .missing = MISSING_GOROUTINE } };

	if (selection.wait_ns > length ||
	    selection.wait_ns + *run_ns > scale(length, MAX_TOTAL_PERCENT, 100)) {
		selection_free(&selection);
		selection = select_threads(decoding, threads, 1);
	}
	*run_ns = min_u64(*run_ns, sub_sat(length, selection.wait_ns));
	rest.cause.ns = sub_sat(length, selection.wait_ns + *run_ns);
	if (rest.cause.ns)
		add_share(&selection, &rest);
	if (!may_be_of_call(selection.summary, stall->last_stack, true))
		stall->last_stack = NULL;
	stall->causes = account_causes(decoding, &selection.account, &stall->cause_count);
	*ARRAY_ADD(stall->notes, stall->note_count) = describe_limits(stall, &selection);
	selection_free(&selection);
}
