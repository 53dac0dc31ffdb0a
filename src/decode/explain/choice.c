/* Finds the waits in which each thread is idle, and measures the intervals between them. */
#include "decode/explain/choice.h"

#include <stdlib.h>
#include <string.h>

#include "decode/events/wait_reasons.h"

enum {
	RARE_FACTOR = 4,   /* a site is rare if the usual one has this many times its waits */
	MINOR_FACTOR = 10, /* a stall is left out if the longest is this many times as long */
};

/* How often a thread waited at each site at which it may have been idle. */
struct idle_sites {
	struct map counts; /* by the address of the user stack */
	const struct stack *usual;
	uintptr_t usual_count;
};

static bool may_be_idle(const struct piece *piece)
{
	return piece->kind == PIECE_BLOCKED && !reason_holds_up(piece->wait.site);
}

static struct idle_sites count_idle_sites(const struct history *history)
{
	struct idle_sites sites = { 0 };

	for (size_t i = 0; i < history->count; i++) {
		const struct piece *piece = &history->pieces[i];
		const struct stack *user = may_be_idle(piece) ? piece->wait.site->user : NULL;
		uintptr_t count = (uintptr_t)map_get(&sites.counts, (uintptr_t)user) + 1;

		if (!user)
			continue;
		map_put(&sites.counts, (uintptr_t)user, (void *)count);
		if (count > sites.usual_count) {
			sites.usual = user;
			sites.usual_count = count;
		}
	}
	return sites;
}

/*
 * A server waits for work at one place, again and again. A rare wait that is deeper in its stack
 * is part of the work, even if it is a sleep or a read from a socket.
 */
static bool is_idle(const struct idle_sites *sites, const struct piece *piece)
{
	const struct stack *user = may_be_idle(piece) ? piece->wait.site->user : NULL;

	if (!user || !sites->usual)
		return may_be_idle(piece);
	return (uintptr_t)map_get(&sites->counts, (uintptr_t)user) * RARE_FACTOR >
		       sites->usual_count ||
	       stack_own_frame(user)->depth <= stack_own_frame(sites->usual)->depth;
}

static void offer(struct choice *choice, int32_t tid, struct period period)
{
	size_t at = choice->count;

	while (at && period_length(choice->stalls[at - 1].period) < period_length(period))
		at--;
	if (at == MAX_CHOSEN || !period_length(period))
		return;
	choice->count += choice->count < MAX_CHOSEN;
	memmove(&choice->stalls[at + 1], &choice->stalls[at],
		(choice->count - at - 1) * sizeof(*choice->stalls));
	choice->stalls[at] = (struct chosen){ tid, period };
}

/* Without a switch at each end, a run is known only as far as the thread's samples reach. */
static struct period known_part(const struct decoding *decoding, const struct logged_thread *thread,
				const struct piece *piece)
{
	return piece->kind == PIECE_RUNNING && piece->assumed &&
			       decoding->content == CONTENT_SAMPLES &&
			       decoding_profile_event(decoding)
		       ? period_within(piece->period, thread->sampled)
		       : piece->period;
}

static void offer_thread(struct choice *choice, const struct accounts *accounts,
			 const struct logged_thread *thread, struct period within)
{
	struct history history =
		history_of(accounts->decoding, accounts->reader, thread->tid, within);
	struct idle_sites sites = count_idle_sites(&history);
	struct period busy = { 0 };

	for (size_t i = 0; i < history.count; i++) {
		const struct piece *piece = &history.pieces[i];
		struct period part = known_part(accounts->decoding, thread, piece);

		if (piece->kind == PIECE_UNKNOWN || is_idle(&sites, piece) || !period_length(part))
			continue;
		if (part.from_ns != busy.to_ns) {
			offer(choice, thread->tid, busy);
			busy.from_ns = part.from_ns;
		}
		busy.to_ns = part.to_ns;
	}
	offer(choice, thread->tid, busy);
	map_free(&sites.counts, NULL);
	free(history.pieces);
}

struct choice stalls_choose(const struct accounts *accounts, const struct explain_request *request)
{
	const struct decoding *decoding = accounts->decoding;
	struct period within = period_within(request->period, history_bounds(decoding));
	const struct logged_thread *thread;
	struct choice choice = { 0 };

	for (size_t at = 0; decoding->wait_log->has_switches && period_length(within) &&
			    (thread = map_next(&decoding->wait_log->threads, &at));)
		if (request->tid >= 0 ? request->tid == thread->tid
				      : decoding_traces_thread(decoding, thread->tid, within.to_ns))
			offer_thread(&choice, accounts, thread, within);
	while (choice.count > 1 && period_length(choice.stalls[choice.count - 1].period) <
					   period_length(choice.stalls[0].period) / MINOR_FACTOR)
		choice.count--;
	return choice;
}
