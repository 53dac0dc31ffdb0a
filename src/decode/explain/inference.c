/* The two inferences that explain makes between the waits of one thread. */
#include "decode/explain/inference.h"

#include <string.h>

#define SHORT_WAIT_NS (5 * NS_PER_MS)
#define RESUMED_NS (2 * NS_PER_MS)

enum {
	MIN_SAMPLED_WAITS = 10,
	NEARLY_ALL_PERCENT = 90,
	RESUMED_PART = 50, /* a wait is still resumed after the thread ran for 1/50 of its length */
};

static bool is_short_wait(const struct piece *piece)
{
	return piece->kind == PIECE_BLOCKED && period_length(piece->period) <= SHORT_WAIT_NS;
}

/*
 * A wait's stack can outlive its sched_switch sample. Its switch record then says only that it
 * blocked, but a wait for the disk is uninterruptible.
 */
static bool left_alike(const struct piece *piece, const struct piece *like)
{
	return piece->logged->leaving == like->logged->leaving ||
	       (like->logged->leaving == LEFT_UNINTERRUPTIBLE &&
		piece->wait.site->kind == CAUSE_DISK);
}

/* Returns whether PIECE has its own user stack, and agrees with all that is known of LIKE. */
static bool is_sample_of(const struct piece *piece, const struct piece *like)
{
	const struct wait_site *site = piece->wait.site, *known = like->wait.site;

	if (!is_short_wait(piece) || piece->borrowed || !site->user || !left_alike(piece, like))
		return false;
	if (!known->kernel)
		return true;
	return site->kind == known->kind && site->syscall && known->syscall &&
	       strcmp(site->syscall, known->syscall) == 0;
}

/* Returns the site that nearly all samples of LIKE have, or else its own. */
static const struct wait_site *sampled_site(const struct history *history, const struct piece *like)
{
	const struct piece *end = history->pieces + history->count;
	const struct wait_site *leader = NULL;
	size_t lead = 0, all = 0, same = 0;

	/* Boyer and Moore's majority vote. */
	for (const struct piece *piece = history->pieces; piece < end; piece++) {
		if (!is_sample_of(piece, like))
			continue;
		leader = lead ? leader : piece->wait.site;
		lead = leader->user == piece->wait.site->user ? lead + 1 : lead - 1;
		all++;
	}
	for (const struct piece *piece = history->pieces; leader && piece < end; piece++)
		same += is_sample_of(piece, like) && piece->wait.site->user == leader->user;
	return same >= MIN_SAMPLED_WAITS && same * 100 >= all * NEARLY_ALL_PERCENT
		       ? leader
		       : like->wait.site;
}

/* If a target switches often, the recorder keeps the stacks of only some of its short waits. */
static void borrow_sites(struct history *history)
{
	struct map sampled = { 0 };

	for (size_t i = 0; i < history->count; i++) {
		struct piece *piece = &history->pieces[i];
		const struct wait_site *site;
		uint64_t key;

		if (!is_short_wait(piece) || piece->wait.site->user)
			continue;
		key = (uintptr_t)piece->wait.site + piece->logged->leaving;
		site = map_get(&sampled, key);
		if (!site) {
			site = sampled_site(history, piece);
			map_put(&sampled, key, (void *)site);
		}
		piece->borrowed = site != piece->wait.site;
		piece->wait.site = site;
	}
	map_free(&sampled, NULL);
}

/* Data from a device wakes a thread in a softirq, so a hardirq that ends these waits is a timer. */
static bool timed_out(const struct piece *piece)
{
	enum cause_kind kind = piece->wait.site->kind;
	enum waker_kind by = piece->wait.waker.kind;

	return (kind == CAUSE_LOCK || kind == CAUSE_PEER) &&
	       (by == WAKER_TIMER ||
		(by == WAKER_INTERRUPT && piece->logged->wake_context == WAKE_IN_HARDIRQ));
}

/*
 * A thread that a timeout wakes may go straight back to the same wait, as PostgreSQL does after its
 * check for deadlocks. It was waiting for the final waker all along.
 */
static void join_resumed_waits(struct history *history)
{
	const struct piece *next = NULL;
	uint64_t ran_ns = 0;

	for (size_t i = history->count; i--;) {
		struct piece *piece = &history->pieces[i];

		if (piece->kind == PIECE_RUNNABLE ||
		    (piece->kind == PIECE_BLOCKED && piece->wait.site->kind == CAUSE_FAULT))
			continue;
		if (piece->kind != PIECE_BLOCKED) {
			ran_ns += period_length(piece->period);
			continue;
		}
		if (next && next->wait.waker.kind == WAKER_THREAD &&
		    ran_ns < max_u64(RESUMED_NS, period_length(piece->period) / RESUMED_PART) &&
		    timed_out(piece) && piece->wait.site->user &&
		    piece->wait.site->user == next->wait.site->user)
			piece->wait.waker = next->wait.waker;
		next = piece;
		ran_ns = 0;
	}
}

void history_complete(struct history *history)
{
	borrow_sites(history);
	join_resumed_waits(history);
}
