/* Finds what a stall did that normal calls do not: a wait, a callee or a slow load. */
#include "decode/explain/normal_calls.h"

#include <stdlib.h>
#include <string.h>

#include "base/memory.h"

enum {
	MAX_EXAMINED = 2000,
	MAX_EXAMINED_FLOW = 50, /* each one makes the walk start earlier */
	MAX_LISTED = 5,
	MIN_EXCESS_PERCENT = 5, /* of the stall */
	PASSED_ON_PERCENT = 80, /* if one callee has this much of the excess, it alone is listed */
	MIN_LOAD_SAMPLES = 3,
};

static bool is_covered(const struct decoding *decoding, const struct normal_call *call)
{
	const struct coverage *coverage = &decoding->machine.coverage;
	struct period period = { call->from_ns, call->to_ns };

	for (size_t i = 0; i < coverage->hole_count; i++)
		if (hole_affects(&coverage->holes[i], call->tid) &&
		    period_overlap(coverage->holes[i].period, period))
			return false;
	return call->tid > 0 && period_length(period) &&
	       period_overlap(history_bounds(decoding), period) == period_length(period);
}

static int by_thread_and_start(const void *left, const void *right)
{
	const struct normal_call *a = left, *b = right;

	return a->tid != b->tid ? (a->tid > b->tid) - (a->tid < b->tid)
				: compare_u64(a->from_ns, b->from_ns);
}

static void add_accounts(struct baseline *baseline, struct accounts *accounts)
{
	struct period *periods = must_alloc(baseline->count, sizeof(*periods));

	for (size_t first = 0, end = 0; first < baseline->count; first = end) {
		int32_t tid = baseline->calls[first].tid;

		for (; end < baseline->count && baseline->calls[end].tid == tid; end++)
			periods[end - first] = (struct period){ baseline->calls[end].from_ns,
								baseline->calls[end].to_ns };
		*ARRAY_ADD(baseline->accounts, baseline->account_count) = accounts_add(
			accounts, tid, periods, periods_join(periods, end - first), false);
	}
	free(periods);
}

struct baseline baseline_add(struct accounts *accounts)
{
	const struct decoding *decoding = accounts->decoding;
	const struct snapshot *snapshot = decoding->snapshot;
	size_t max = decoding->content == CONTENT_FLOW ? MAX_EXAMINED_FLOW : MAX_EXAMINED;
	struct baseline baseline = { 0 };

	for (size_t i = snapshot->normal_call_count; i-- && baseline.count < max;)
		if (is_covered(decoding, &snapshot->normal_calls[i]))
			*ARRAY_ADD(baseline.calls, baseline.count) = snapshot->normal_calls[i];
	if (baseline.count)
		qsort(baseline.calls, baseline.count, sizeof(*baseline.calls), by_thread_and_start);
	if (decoding->content != CONTENT_SAMPLES)
		add_accounts(&baseline, accounts);
	return baseline;
}

void baseline_free(struct baseline *baseline)
{
	free(baseline->calls);
	free(baseline->accounts);
}

static void find_percentiles(const struct snapshot *snapshot, struct normal_calls *normal)
{
	size_t count = snapshot->normal_call_count;
	uint64_t *lengths = must_alloc(count, sizeof(*lengths));

	for (size_t i = 0; i < count; i++)
		lengths[i] =
			sub_sat(snapshot->normal_calls[i].to_ns, snapshot->normal_calls[i].from_ns);
	qsort(lengths, count, sizeof(*lengths), compare_u64_items);
	normal->count = count;
	normal->median_ns = lengths[(count - 1) / 2];
	normal->p99_ns = lengths[(count * 99 + 99) / 100 - 1];
	free(lengths);
}

/* A call that has a wait with no stack, or time that is not known, may have waited anywhere. */
static void count_waits(const struct baseline *baseline, const struct accounts *accounts,
			const struct cause *cause, struct normal_calls *normal)
{
	normal->examined = normal->waited = 0;
	for (size_t i = 0; i < baseline->count; i++) {
		const struct normal_call *call = &baseline->calls[i];
		struct history history = history_of(accounts->decoding, accounts->reader, call->tid,
						    (struct period){ call->from_ns, call->to_ns });
		bool waited = false, unsure = false;

		for (size_t k = 0; k < history.count; k++) {
			const struct piece *piece = &history.pieces[k];
			const struct stack *user =
				piece->kind == PIECE_BLOCKED ? piece->wait.site->user : NULL;

			waited |= user && stack_own_frame(user)->function == cause->function;
			unsure |= piece->kind == PIECE_UNKNOWN ||
				  (piece->kind == PIECE_BLOCKED && !user);
		}
		normal->examined += waited || !unsure;
		normal->waited += waited;
		free(history.pieces);
	}
}

struct callee_sums {
	struct slower_callee callee;
	const struct stack_weight *counted; /* so that a recursive function counts once */
	struct callee_sums *caller;         /* in its heaviest stack */
	uint64_t heaviest, passed_on_ns;
	bool in_normal;
};

static struct callee_sums *sums_of(struct map *all, const struct function *function)
{
	struct callee_sums *sums = map_get(all, function->id);

	if (!sums) {
		sums = must_alloc(1, sizeof(*sums));
		sums->callee.function = function;
		map_put(all, function->id, sums);
	}
	return sums;
}

static void sum_callees(struct map *all, const struct account *account, bool normal)
{
	const struct function_calls *calls;
	const struct stack_weight *item;

	for (size_t at = 0; (calls = map_next(&account->calls, &at));) {
		struct callee_sums *sums = sums_of(all, calls->function);

		*(normal ? &sums->callee.normal_calls : &sums->callee.calls) += calls->calls;
		sums->in_normal |= normal;
	}
	for (size_t at = 0; (item = map_next(&account->weights, &at));) {
		for (const struct stack *frame = item->user; frame; frame = frame->caller) {
			struct callee_sums *sums = sums_of(all, frame->function);

			if (sums->counted != item)
				*(normal ? &sums->callee.normal_ns : &sums->callee.ns) +=
					item->weight;
			sums->counted = item;
			sums->in_normal |= normal;
			if (normal || item->weight < sums->heaviest || !frame->caller)
				continue;
			sums->heaviest = item->weight;
			sums->caller = sums_of(all, frame->caller->function);
		}
	}
}

static uint64_t excess_of(const struct slower_callee *callee)
{
	return sub_sat(callee->ns, callee->normal_ns);
}

static int by_excess(const void *a, const void *b)
{
	return compare_u64(excess_of(b), excess_of(a));
}

/* Of a new path, its first function is listed. Of a slower one, the function that added the time.
 */
static bool is_listed(const struct callee_sums *sums, uint64_t stall_ns)
{
	const struct slower_callee *callee = &sums->callee;

	if (!sums->caller || !callee->calls)
		return false;
	/* The runtime's own paths, and the stubs that lead to it, are nothing that a reader can
	 * change. */
	if (!function_is_own(sums->caller->callee.function) ||
	    strstr(function_label(callee->function), "@plt"))
		return false;
	if (callee->only_here)
		return sums->caller->in_normal;
	return callee->ns / 2 >= callee->normal_ns &&
	       excess_of(callee) >= scale(stall_ns, MIN_EXCESS_PERCENT, 100) &&
	       sums->passed_on_ns < scale(excess_of(callee), PASSED_ON_PERCENT, 100);
}

static void find_callees(const struct baseline *baseline, const struct account *account,
			 struct normal_calls *normal)
{
	struct callee_sums *sums;
	struct map all = { 0 };
	bool has_flow = false;

	sum_callees(&all, account, false);
	for (size_t i = 0; i < baseline->account_count; i++) {
		sum_callees(&all, baseline->accounts[i], true);
		has_flow |= baseline->accounts[i]->calls.count > 0;
	}
	for (size_t at = 0; has_flow && (sums = map_next(&all, &at));) {
		sums->callee.normal_ns /= baseline->count;
		sums->callee.normal_calls =
			(sums->callee.normal_calls + baseline->count / 2) / baseline->count;
		sums->callee.only_here = !sums->in_normal;
		if (sums->caller && sums->caller != sums)
			sums->caller->passed_on_ns =
				max_u64(sums->caller->passed_on_ns, excess_of(&sums->callee));
	}
	for (size_t at = 0; has_flow && (sums = map_next(&all, &at));)
		if (is_listed(sums, account->ns))
			*ARRAY_ADD(normal->callees, normal->callee_count) = sums->callee;
	if (normal->callee_count)
		qsort(normal->callees, normal->callee_count, sizeof(*normal->callees), by_excess);
	normal->callee_count = min_u64(normal->callee_count, MAX_LISTED);
	map_free(&all, free);
}

static uint64_t added_cycles(const struct slower_load *load)
{
	return load->count * (load->latency - load->normal_latency);
}

static int by_added_cycles(const void *a, const void *b)
{
	return compare_u64(added_cycles(b), added_cycles(a));
}

/* Sums the normal calls' samples of the load LIKE, or of all loads if it is NULL. */
static struct load_sums normal_loads(const struct baseline *baseline, const struct load_sums *like)
{
	struct load_sums total = { 0 };

	for (size_t i = 0; i < baseline->account_count; i++) {
		const struct map *loads = &baseline->accounts[i]->loads;
		size_t at = 0;

		for (const struct load_sums *sums =
			     like ? map_get(loads, load_key(like->function, like->image_address))
				  : map_next(loads, &at);
		     sums; sums = like ? NULL : map_next(loads, &at)) {
			total.count += sums->count;
			total.latency += sums->latency;
		}
	}
	return total;
}

/* Lists the loads whose mean latency has risen by half or more. */
static void find_loads(const struct baseline *baseline, const struct account *account,
		       struct normal_calls *normal)
{
	struct load_sums all = normal_loads(baseline, NULL);
	const struct load_sums *slow;

	for (size_t at = 0; (slow = map_next(&account->loads, &at));) {
		struct load_sums usual = normal_loads(baseline, slow);
		bool only_here = !usual.count;

		usual = only_here ? all : usual;
		if (usual.count >= MIN_LOAD_SAMPLES && slow->count >= MIN_LOAD_SAMPLES &&
		    slow->latency / slow->count > usual.latency / usual.count * 3 / 2)
			*ARRAY_ADD(normal->loads, normal->load_count) =
				(struct slower_load){ slow->function,
						      slow->image_address,
						      slow->count,
						      slow->latency / slow->count,
						      usual.latency / usual.count,
						      only_here };
	}
	if (normal->load_count)
		qsort(normal->loads, normal->load_count, sizeof(*normal->loads), by_added_cycles);
	normal->load_count = min_u64(normal->load_count, MAX_LISTED);
}

void baseline_compare(const struct baseline *baseline, const struct accounts *accounts,
		      const struct account *account, struct stall *stall)
{
	const struct decoding *decoding = accounts->decoding;
	const struct cause *first = stall->causes;
	struct normal_calls *normal = &stall->normal;

	if (!decoding->snapshot->normal_call_count)
		return;
	find_percentiles(decoding->snapshot, normal);
	normal->examined = baseline->count;
	normal->waited = UNKNOWN;
	if (stall_function(stall) && !first->on_cpu)
		count_waits(baseline, accounts, first, normal);
	if (baseline->count && decoding->content == CONTENT_FLOW)
		find_callees(baseline, account, normal);
	find_loads(baseline, account, normal);
}
