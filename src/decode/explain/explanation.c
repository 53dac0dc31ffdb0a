/* Finds the stalls of a snapshot, and puts the account of each together. */
#include "decode/explain/explanation.h"

#include <ctype.h>
#include <stdlib.h>
#include <string.h>

#include "base/memory.h"
#include "base/text.h"
#include "decode/explain/causes.h"
#include "decode/explain/choice.h"
#include "decode/explain/goroutine.h"
#include "decode/explain/normal_calls.h"
#include "decode/explain/wording.h"

#define NOTE(explanation, ...)                                                                     \
	(*ARRAY_ADD((explanation)->notes, (explanation)->note_count) = must_format(__VA_ARGS__))

static struct stall *add_stall(struct explanation *explanation, enum stall_origin origin,
			       int32_t tid, struct period period)
{
	struct stall *stall = ARRAY_ADD(explanation->stalls, explanation->stall_count);

	*stall = (struct stall){ origin, .tid = tid, .period = period, .noun = "call" };
	return stall;
}

/* The trigger's text is "on_order took 148 ms", or "on_order had not returned after 148 ms". */
static char *what_fired(const struct summary *summary)
{
	const char *end = NULL;

	for (const char *at = summary->detail; at && *at; at++)
		if (text_starts(at, " took ") || text_starts(at, " had not returned "))
			end = at;
	if (end)
		return must_format("%.*s", (int)(end - summary->detail), summary->detail);
	return summary->trigger ? must_strdup(summary->trigger) : NULL;
}

static const char *noun_of(const char *trigger)
{
	static const char *const nouns[][2] = { { "loop", "turn" },
						{ "between", "span" },
						{ "runqueue", "wait" } };

	for (size_t i = 0; trigger && i < COUNT_OF(nouns); i++)
		if (strcmp(trigger, nouns[i][0]) == 0)
			return nouns[i][1];
	return "call";
}

static void choose_stalls(struct explanation *explanation, const struct accounts *accounts,
			  const struct explain_request *request)
{
	struct choice choice = stalls_choose(accounts, request);

	for (size_t i = 0; i < choice.count; i++)
		add_stall(explanation, STALL_CHOSEN, choice.stalls[i].tid, choice.stalls[i].period);
	if (accounts->decoding->wait_log->has_switches && !accounts->decoding->wait_log->has_sites)
		NOTE(explanation,
		     "The waits have no stacks, so they count as idle time, and a stall on a lock "
		     "or "
		     "the disk is missed. Record without --no-waits; with perf, add -g.");
	if (choice.count)
		NOTE(explanation,
		     "No trigger timed a call, so auxtop chose the longest intervals in which a "
		     "thread had work to do. To explain another, use --tid and --time.");
	else if (!accounts->decoding->wait_log->has_switches)
		NOTE(explanation, "No stall can be chosen, because no context switch was recorded. "
				  "Name one with "
				  "--tid and --time. With perf, add -a -e sched:sched_switch -e "
				  "sched:sched_waking.");
	else
		NOTE(explanation,
		     "No stall was found: no traced thread is known to have had work to do%s.",
		     request->tid >= 0 || period_length(request->period) != UNKNOWN
			     ? " within --tid and --time"
			     : "");
}

static void find_stalls(struct explanation *explanation, const struct accounts *accounts,
			const struct explain_request *request)
{
	const struct snapshot *snapshot = accounts->decoding->snapshot;
	const struct summary *summary = &snapshot->summary;
	struct period call = { sub_sat(summary->time_ns, summary->call_ns), summary->time_ns };
	struct period given = request->period, bounds = history_bounds(accounts->decoding);
	struct stall *stall;

	if (request->tid >= 0 && period_length(given) != UNKNOWN) {
		given.from_ns = given.from_ns ? given.from_ns : bounds.from_ns;
		given.to_ns = given.to_ns != UNKNOWN ? given.to_ns : bounds.to_ns;
		if (period_length(given) && given.to_ns != UNKNOWN)
			add_stall(explanation, STALL_GIVEN, request->tid, given);
	} else if (summary_has_stall(summary) &&
		   period_overlap(call, given) == period_length(call) &&
		   (request->tid < 0 || request->tid == summary->trigger_tid)) {
		stall = add_stall(explanation, STALL_TRIGGER, summary->trigger_tid, call);
		stall->what = what_fired(summary);
		stall->noun = noun_of(summary->trigger);
		stall->details = &snapshot->call;
		if (summary->trigger && strcmp(summary->trigger, "stuck") == 0)
			stall->last_stack =
				wait_reader_stuck_stack(accounts->reader, stall->tid, call.to_ns);
	}
	if (summary->call_ns == UNKNOWN && snapshot->call.arguments.count)
		*ARRAY_ADD(explanation->notes, explanation->note_count) =
			hit_arguments_note(summary, &snapshot->call);
	if (!explanation->stall_count)
		choose_stalls(explanation, accounts, request);
}

static bool lacks_names(const struct stack *stack)
{
	while (stack && function_is_known(stack->function))
		stack = stack->caller;
	return stack && stack->function->image->path;
}

/* A recording of all processes lacks many binaries that have no part in the stall. */
static bool needs_symbols(const struct explanation *explanation)
{
	bool lacks = false;

	for (const struct stall *stall = explanation->stalls;
	     stall < explanation->stalls + explanation->stall_count; stall++) {
		for (const struct cause *cause = stall->causes;
		     cause < stall->causes + stall->cause_count; cause++) {
			lacks |= lacks_names(cause->stack) || lacks_names(cause->kernel_stack) ||
				 cause->missing == MISSING_PROFILE;
			for (size_t i = 0; i < cause->culprit_count; i++)
				lacks |= lacks_names(cause->culprits[i].stack);
		}
	}
	return lacks;
}

static void add_walk_notes(struct explanation *explanation, const struct decoding *decoding,
			   const struct walk_result *result)
{
	if (decoding->machine.lost_records)
		NOTE(explanation, "The kernel dropped %s records, so waits may be missing.",
		     format_grouped(decoding->machine.lost_records).text);
	if (!decoding->machine.coverage.all_cpus && !decoding->wait_log->has_all_switches)
		NOTE(explanation,
		     "Not every CPU was recorded, so a wait may include time on the others.");
	if (result->stacks_from_ns)
		NOTE(explanation, "Only the trace around the stall was decoded, so its stacks lack "
				  "the outer callers that did not run in that time.");
	for (size_t i = 0; i < result->note_count && needs_symbols(explanation); i++)
		NOTE(explanation, "%c%s.", toupper((unsigned char)result->notes[i][0]),
		     result->notes[i] + 1);
}

static bool explain_stalls(struct explanation *explanation, struct accounts *accounts,
			   const struct explain_request *request, struct error *err)
{
	const struct decoding *decoding = accounts->decoding;
	bool compares = explanation->stalls->origin == STALL_TRIGGER && !request->brief, done;
	struct account *own[MAX_CHOSEN];
	struct baseline baseline = { 0 };
	struct go_threads go_threads = { .count = 0 };
	struct walk_result result;

	for (size_t i = 0; i < explanation->stall_count; i++)
		own[i] = accounts_add(accounts, explanation->stalls[i].tid,
				      &explanation->stalls[i].period, 1, true);
	if (stall_is_of_goroutine(explanation->stalls))
		go_threads = go_threads_add(accounts, own[0], explanation->stalls);
	if (compares)
		baseline = baseline_add(accounts);
	done = accounts_walk(accounts, request->progress, &result, err);
	for (size_t i = 0; done && i < explanation->stall_count; i++) {
		struct stall *stall = &explanation->stalls[i];

		stall->pid = own[i]->pid;
		stall->thread = own[i]->thread;
		if (go_threads.count)
			goroutine_find_causes(decoding, &go_threads, stall);
		else
			stall->causes = account_causes(decoding, own[i], &stall->cause_count);
		if (compares)
			baseline_compare(&baseline, accounts, own[i], stall);
		stall_add_notes(stall, decoding);
		stall->heading = stall_heading(stall, &decoding->snapshot->summary);
		stall->summary = stall_summary(stall);
		stall_add_rows(stall);
	}
	if (accounts->has_rare_paths)
		NOTE(explanation, "There are too many call paths to keep, so the time of rare ones "
				  "is counted under their callers.");
	if (done)
		add_walk_notes(explanation, decoding, &result);
	walk_result_free(&result);
	baseline_free(&baseline);
	return done;
}

struct explanation *explanation_build(struct decoding *decoding,
				      const struct explain_request *request, struct error *err)
{
	struct accounts accounts = { decoding, .reader = wait_reader_open(decoding, err) };
	struct explanation *explanation;

	if (!accounts.reader)
		return NULL;
	explanation = must_alloc(1, sizeof(*explanation));
	find_stalls(explanation, &accounts, request);
	if (explanation->stall_count && !explain_stalls(explanation, &accounts, request, err)) {
		explanation_free(explanation);
		explanation = NULL;
	}
	accounts_free(&accounts);
	return explanation;
}

static void free_texts(char **texts, size_t count)
{
	for (size_t i = 0; i < count; i++)
		free(texts[i]);
	free(texts);
}

static void stall_free(struct stall *stall)
{
	for (size_t i = 0; i < stall->row_count; i++)
		free(stall->rows[i].text);
	free(stall->rows);
	account_causes_free(stall->causes, stall->cause_count);
	free_texts(stall->notes, stall->note_count);
	free(stall->normal.callees);
	free(stall->normal.loads);
	free(stall->what);
	free(stall->heading);
	free(stall->summary);
}

void explanation_free(struct explanation *explanation)
{
	if (!explanation)
		return;
	for (size_t i = 0; i < explanation->stall_count; i++)
		stall_free(&explanation->stalls[i]);
	free(explanation->stalls);
	free_texts(explanation->notes, explanation->note_count);
	free(explanation);
}

const struct function *stall_function(const struct stall *stall)
{
	enum cause_kind kind = stall->causes->kind;

	return kind == CAUSE_RUNQUEUE || kind == CAUSE_THROTTLED || kind == CAUSE_STOPPED
		       ? NULL
		       : stall->causes->function;
}

struct wait_text stall_cause_text(const struct stall *stall)
{
	struct wait_text line;

	text_copy(line.text, sizeof(line.text), cause_kind_name(stall->causes->kind));
	if (stall_function(stall))
		text_append(line.text, sizeof(line.text), " in %s",
			    function_label(stall_function(stall)));
	return line;
}
