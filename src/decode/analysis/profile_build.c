/* Builds a call tree for each thread from the events, and totals it by function. */
#include <stdlib.h>

#include "base/memory.h"
#include "base/text.h"
#include "decode/analysis/profile.h"

enum {
	MAX_NODES = 1 << 18
};

struct profile_builder {
	struct profile *profile;
	struct image *unmapped;
	bool sites, waits;
	struct function_profile **functions; /* by id */
	size_t function_room;
	struct thread_profile **threads; /* by index */
	size_t thread_room;
	struct map by_site, by_wait;
	size_t node_limit;
	struct rare_paths rare;         /* its FRAME is NULL until paths are merged */
	struct thread_profile *merging; /* the thread whose pending tree is being merged, or NULL */
	uint64_t samples;
	uint64_t events; /* in all trees */
};

static struct function_profile *function_of(struct profile_builder *builder,
					    const struct function *function)
{
	struct profile *profile = builder->profile;
	struct function_profile **slot;

	while (function->id >= builder->function_room)
		(void)ARRAY_ADD(builder->functions, builder->function_room);
	slot = &builder->functions[function->id];
	if (!*slot) {
		*slot = *ARRAY_ADD(profile->functions, profile->function_count) =
			must_alloc(1, sizeof(**slot));
		(*slot)->function = function;
		(*slot)->longest = (struct longest_call){ UNKNOWN, UNKNOWN, -1, false };
	}
	return *slot;
}

static struct thread_profile *thread_of(struct profile_builder *builder,
					const struct traced_thread *thread)
{
	struct profile *profile = builder->profile;
	struct thread_profile **slot;

	while (thread->index >= builder->thread_room)
		(void)ARRAY_ADD(builder->threads, builder->thread_room);
	slot = &builder->threads[thread->index];
	if (!*slot) {
		*slot = *ARRAY_ADD(profile->threads, profile->thread_count) =
			must_alloc(1, sizeof(**slot));
		(*slot)->thread = *thread;
		(*slot)->root = call_node_new(&builder->profile->nodes, NULL);
		(*slot)->current = (*slot)->pending = call_node_new(&builder->profile->nodes, NULL);
	}
	return *slot;
}

static void correct_total(void *context, const struct function *function, struct weight lost)
{
	struct profile_builder *builder = context;
	struct weight *sum = &function_of(builder, function)->total;
	struct map *pending = builder->merging ? &builder->merging->pending_lost : NULL;

	if (pending && !(sum = map_get(pending, (uintptr_t)function)))
		map_put(pending, (uintptr_t)function, sum = must_alloc(1, sizeof(*sum)));
	weight_add(sum, lost);
}

/* No caller can now be revealed above the thread's pending tree. */
static void settle_pending(struct profile_builder *builder, struct thread_profile *thread)
{
	const struct map *lost = &thread->pending_lost;

	call_node_merge(&builder->profile->nodes, thread->root, thread->pending);
	for (const struct map_slot *slot = lost->slots; slot && slot < lost->slots + lost->capacity;
	     slot++)
		if (slot->value)
			weight_add(&function_of(builder, (const void *)(uintptr_t)slot->key)->total,
				   *(struct weight *)slot->value);
	map_free(&thread->pending_lost, free);
}

/* Raises the threshold until half of the nodes are free, or nothing more can be merged. */
static void merge_rare_paths(struct profile_builder *builder)
{
	struct profile *profile = builder->profile;
	struct rare_paths *rare = &builder->rare;

	if (!rare->frame)
		*rare = (struct rare_paths){ builder->events / MAX_NODES + 1,
					     image_named_frame(builder->unmapped, RARE_PATHS_NAME),
					     NULL, correct_total, builder };
	for (;; rare->threshold *= 2) {
		for (size_t i = 0; i < profile->thread_count; i++) {
			rare->kept = NULL;
			builder->merging = NULL;
			call_paths_merge_rare(&profile->nodes, profile->threads[i]->root, rare);
			builder->merging = profile->threads[i];
			rare->kept = builder->merging->current;
			call_paths_merge_rare(&profile->nodes, builder->merging->pending, rare);
		}
		if (profile->nodes.used <= MAX_NODES / 2 ||
		    rare->threshold > min_u64(builder->events, INT64_MAX))
			break;
	}
	node_pool_sort(&profile->nodes);
	builder->node_limit = max_u64(MAX_NODES, 2 * profile->nodes.used);
}

static struct site_profile *site_of(struct profile_builder *builder,
				    const struct traced_event *event)
{
	struct profile *profile = builder->profile;
	uint64_t address = event->image_address;
	uint64_t last = address + (event->kind == TRACED_RANGE ? event->value - event->address : 0);
	uint64_t key = (uint64_t)event->function->id << 32 ^ address;
	struct site_profile *site = map_get(&builder->by_site, key);

	while (site && (site->function != event->function || site->address != address ||
			site->last != last))
		site = site->same_key;
	if (site)
		return site;
	site = *ARRAY_ADD(profile->sites, profile->site_count) = must_alloc(1, sizeof(*site));
	*site = (struct site_profile){ .function = event->function,
				       .address = address,
				       .last = last };
	site->same_key = map_put(&builder->by_site, key, site);
	return site;
}

static const struct perf_event_attr *attr_of(const struct profile *profile)
{
	return &profile->decoding->event->attr.attr;
}

/* Returns how many events a sample or an operation represents. */
static uint64_t period_of(const struct profile *profile, const struct traced_event *event)
{
	const struct perf_event_attr *attr = attr_of(profile);

	if (event->kind == TRACED_OPERATION)
		return attr->freq ? 1 : max_u64(attr->sample_period, 1);
	if (event_is_clock(attr) && event->duration_ns != UNKNOWN)
		return max_u64(event->duration_ns, 1);
	return attr->freq && !(attr->sample_type & PERF_SAMPLE_PERIOD) ? 1
								       : max_u64(event->count, 1);
}

/* A range's duration is the time since the previous range, with any waits in between. */
static uint64_t time_on_cpu(struct thread_profile *thread, const struct traced_event *event)
{
	uint64_t waited_ns = thread->waited_ns;

	if (event->kind != TRACED_RANGE || event->time_ns <= thread->waited_since_ns)
		return event->duration_ns;
	thread->waited_ns = 0;
	return sub_sat(event->duration_ns, waited_ns);
}

static void add_weight(struct profile_builder *builder, struct thread_profile *thread,
		       struct call_node *node, const struct traced_event *event)
{
	struct profile *profile = builder->profile;
	struct weight weight = { event->count, event->count, 0 };
	struct site_profile *site;

	if (event->kind != TRACED_RANGE)
		weight = (struct weight){ 1, period_of(profile, event), 0 };
	if (event->duration_ns != UNKNOWN &&
	    !(event->kind == TRACED_SAMPLE && event_comes_in_bursts(attr_of(profile)))) {
		weight.ns = time_on_cpu(thread, event);
		profile->timed = true;
	}
	if (profile->wall_clock)
		weight.events = weight.ns;
	weight_add(&node->self, weight);
	builder->events += weight.events;
	if (event->time_ns != UNKNOWN) {
		profile->from_ns = min_u64(profile->from_ns, event->time_ns);
		profile->to_ns = max_u64(profile->to_ns, event->time_ns);
	}
	if (!builder->sites)
		return;
	site = site_of(builder, event);
	site->hits++;
	weight_add(&site->weight, weight);
	if (event->operation)
		operation_sums_add(&site->operations, event->operation);
}

static void add_period(struct profile_builder *builder, const struct traced_event *event)
{
	struct profile *profile = builder->profile;
	uint64_t period = period_of(profile, event);
	double square = (double)period * (double)period;

	profile->period = !builder->samples++ || profile->period == period ? period : UNKNOWN;
	/* With a fixed period of 1, every event is recorded and the counts are exact. */
	if (event->kind == TRACED_SAMPLE && period == 1 && !attr_of(profile)->freq)
		return;
	profile->squares += square;
	function_of(builder, event->function)->self_squares += square;
	for (size_t i = 0; i < event->depth; i++) {
		struct function_profile *function = function_of(builder, event->frames[i].function);

		if (function->last_sample != builder->samples)
			function->total_squares += square;
		function->last_sample = builder->samples;
	}
}

static void on_sample(struct profile_builder *builder, struct thread_profile *thread,
		      const struct traced_event *event)
{
	struct call_node *node = thread->root;

	for (size_t i = 0; i < event->depth; i++)
		node = call_node_callee(&builder->profile->nodes, node, event->frames[i].function);
	add_weight(builder, thread, node, event);
	add_period(builder, event);
	if (!event->operation)
		return;
	operation_sums_add(&function_of(builder, event->function)->operations, event->operation);
	memory_profile_add(&builder->profile->memory, event);
}

/*
 * The current stack's tree stays pending, because a later return may reveal a caller above its
 * root.
 */
static void on_enter(struct profile_builder *builder, struct thread_profile *thread,
		     const struct traced_event *event)
{
	enum frame_entry entry = event->frames[event->depth - 1].entry;

	if (event->restarted)
		settle_pending(builder, thread);
	if (entry == ENTRY_REVEALED) {
		/* Its total is now the whole of the pending tree. */
		if (thread->pending_lost.count)
			free(map_remove(&thread->pending_lost, (uintptr_t)event->function));
		thread->current->function = event->function;
		thread->pending = call_node_new(&builder->profile->nodes, NULL);
		call_node_adopt(thread->pending, thread->current);
	} else {
		thread->current = call_node_callee(&builder->profile->nodes, thread->current,
						   event->function);
	}
	if (entry == ENTRY_CALLED)
		function_of(builder, event->function)->calls++;
}

static void on_leave(struct profile_builder *builder, struct thread_profile *thread,
		     const struct traced_event *event)
{
	const struct call_frame *frame = &event->frames[event->depth - 1];
	struct longest_call *longest = &function_of(builder, event->function)->longest;

	thread->current = thread->current->caller;
	if (event->duration_ns != UNKNOWN &&
	    (longest->ns == UNKNOWN || event->duration_ns > longest->ns))
		*longest = (struct longest_call){ event->duration_ns, frame->since_ns,
						  event->thread->tid,
						  frame->entry == ENTRY_CALLED && !event->cut };
}

static void add_wait_leaf(struct profile_builder *builder, struct call_node *node,
			  const char *reason, uint64_t ns)
{
	char name[sizeof(struct wait_text) + 2];

	if (!ns)
		return;
	text_format(name, sizeof(name), "[%s]", reason);
	node = call_node_callee(&builder->profile->nodes, node,
				image_named_frame(builder->unmapped, name));
	weight_add(&node->self, (struct weight){ 0, ns, ns });
	builder->events += ns;
}

/* Flow has the thread's stack already. Otherwise it is the one that was recorded with the wait. */
static struct call_node *node_of_wait(struct profile_builder *builder,
				      struct thread_profile *thread, const struct stack *stack)
{
	struct call_node *node = thread->root;
	const struct function **functions;

	if (thread->current != thread->pending)
		return thread->current;
	functions = stack_functions(stack);
	for (size_t i = 0; stack && i < stack->depth; i++)
		node = call_node_callee(&builder->profile->nodes, node, functions[i]);
	free(functions);
	return node;
}

static void add_wait_to_tree(struct profile_builder *builder, struct thread_profile *thread,
			     const struct traced_event *event)
{
	struct period period = { event->time_ns - event->duration_ns, event->time_ns };
	uint64_t runnable_ns = period_length(wait_runnable_part(event->wait, period));
	struct wait_site site =
		event->wait ? *event->wait->site : (struct wait_site){ .kind = CAUSE_BLOCKED };
	struct call_node *node = node_of_wait(builder, thread, site.user);

	if (!thread->waited_ns)
		thread->waited_since_ns = period.from_ns;
	thread->waited_ns += event->duration_ns;
	/* The leaf's callers already say where the thread waited. */
	site.user = NULL;
	add_wait_leaf(builder, node, wait_site_describe(&site).text,
		      event->duration_ns - runnable_ns);
	add_wait_leaf(builder, node, RUNNABLE_NAME, runnable_ns);
}

static void add_wait_to_list(struct profile_builder *builder, const struct traced_event *event)
{
	const struct wait_site *site = event->wait ? event->wait->site : NULL;
	struct wait_profile *sums = map_get(&builder->by_wait, (uintptr_t)site);

	if (!sums) {
		sums = must_alloc(1, sizeof(*sums));
		sums->site = site;
		*ARRAY_ADD(builder->profile->waits, builder->profile->wait_count) = sums;
		map_put(&builder->by_wait, (uintptr_t)site, sums);
	}
	sums->ns += event->duration_ns;
	sums->count++;
	sums->longest_ns = max_u64(sums->longest_ns, event->duration_ns);
}

static void on_wait(struct profile_builder *builder, struct thread_profile *thread,
		    const struct traced_event *event)
{
	builder->profile->switched = true;
	if (event->duration_ns == UNKNOWN || !event->duration_ns)
		return;
	thread->off_cpu_ns += event->duration_ns;
	if (builder->waits)
		add_wait_to_list(builder, event);
	if (builder->profile->wall_clock)
		add_wait_to_tree(builder, thread, event);
}

static bool on_event(void *context, const struct traced_event *event, struct error *err)
{
	struct profile_builder *builder = context;
	struct thread_profile *thread = event->kind == TRACED_GAP || event->kind == TRACED_HOLE
						? NULL
						: thread_of(builder, event->thread);

	(void)err;
	if (builder->profile->nodes.used > builder->node_limit)
		merge_rare_paths(builder);
	switch (event->kind) {
	case TRACED_RANGE:
		add_weight(builder, thread, thread->current, event);
		break;
	case TRACED_ENTER:
		on_enter(builder, thread, event);
		break;
	case TRACED_LEAVE:
		on_leave(builder, thread, event);
		break;
	case TRACED_SAMPLE:
	case TRACED_OPERATION:
		on_sample(builder, thread, event);
		break;
	case TRACED_VALUE:
		if (event->function)
			function_of(builder, event->function)->values++;
		break;
	case TRACED_SWITCH_OUT:
		builder->profile->switched = true;
		thread->switches++;
		break;
	case TRACED_SWITCH_IN:
	case TRACED_OFF_CPU:
		on_wait(builder, thread, event);
		break;
	case TRACED_GAP:
	case TRACED_HOLE:
	case TRACED_OTHER_SAMPLE:
		break;
	}
	return true;
}

static void close_node(struct profile_builder *builder, struct call_node *node)
{
	struct function_profile *function = function_of(builder, node->function);

	weight_add(&node->total, node->self);
	weight_add(&node->caller->total, node->total);
	weight_add(&function->self, node->self);
	if (!--function->nesting)
		weight_add(&function->total, node->total);
}

static void sum_tree(struct profile_builder *builder, struct call_node *root)
{
	for (struct call_node *node = root->first_callee; node;) {
		function_of(builder, node->function)->nesting++;
		if (node->first_callee) {
			node = node->first_callee;
			continue;
		}
		for (close_node(builder, node); !node->next && node->caller != root;)
			close_node(builder, node = node->caller);
		node = node->next;
	}
}

static bool walk_events(struct decoding *decoding, struct walk_options options,
			struct profile_builder *builder, struct error *err)
{
	options.joined_ranges = !builder->sites;
	return events_walk(decoding, &options, on_event, builder, &builder->profile->result, err);
}

struct profile *profile_build(struct decoding *decoding, const struct walk_options *options,
			      unsigned flags, struct error *err)
{
	struct profile *profile = must_alloc(1, sizeof(*profile));
	struct profile_builder builder = { .profile = profile,
					   .unmapped = decoding->machine.images.unmapped,
					   .sites = flags & PROFILE_SITES,
					   .waits = options->waits };

	profile->decoding = decoding;
	profile->wall_clock = flags & PROFILE_WALL_CLOCK;
	builder.node_limit = flags & PROFILE_ALL_PATHS ? SIZE_MAX : MAX_NODES;
	profile->period = 1;
	profile->from_ns = UNKNOWN;
	if (walk_events(decoding, *options, &builder, err)) {
		for (size_t i = 0; i < profile->thread_count; i++) {
			struct thread_profile *thread = profile->threads[i];

			settle_pending(&builder, thread);
			sum_tree(&builder, thread->root);
			weight_add(&profile->total, thread->root->total);
		}
		if (profile->from_ns == UNKNOWN)
			profile->to_ns = UNKNOWN;
		if (builder.rare.frame)
			*ARRAY_ADD(profile->result.notes, profile->result.note_count) = must_strdup(
				"there are too many call paths to keep, so the rarest are merged "
				"under " RARE_PATHS_NAME "; the totals of functions are exact, and "
				"'auxtop export --format folded' lists every path");
		profile_sort(profile, false);
		memory_profile_finish(profile->memory);
	} else {
		profile_free(profile);
		profile = NULL;
	}
	map_free(&builder.by_site, NULL);
	map_free(&builder.by_wait, NULL);
	free(builder.functions);
	free(builder.threads);
	return profile;
}
