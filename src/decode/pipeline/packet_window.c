/* Searches a track for a packet, and reads the packets on both sides of it. */
#include "decode/pipeline/packet_window.h"

#include <errno.h>
#include <stdlib.h>
#include <string.h>

#include "base/memory.h"
#include "base/text.h"

enum {
	REACH = 32 << 10, /* bytes read on each side in the first attempt */
	SIDE_ROWS = 1000, /* rows wanted on each side */
	STRIDE = 1 << 20, /* bytes read in each step of a backward search */
};

struct packet_scan {
	const struct decoding *decoding;
	const struct track *track;
	struct progress *progress;
	struct error *err;
	struct packet_request request;
	void (*take)(struct packet_scan *scan, const struct packet *packet);
	uint64_t start;
	uint64_t first; /* the offset of the first packet seen, or UNKNOWN */
	uint64_t end;   /* the offset that the scan has reached */
	bool unsynced;  /* it began in mid-trace, and has seen no valid packet yet */
	bool satisfied;

	struct packet_window *window;
	size_t before;  /* rows before the request's offset */
	uint64_t found; /* the offset of a match, or UNKNOWN */
};

static void pass_on(void *context, const struct packet *packet)
{
	struct packet_scan *scan = context;

	if (scan->unsynced && packet->role == PACKET_ERROR)
		return;
	scan->unsynced = false;
	scan->first = min_u64(scan->first, packet->offset);
	scan->take(scan, packet);
}

static bool scan_from(struct packet_scan *scan, uint64_t start)
{
	struct packet_sink sink = { pass_on, scan, !scan->window && scan->request.goal != GOAL_TEXT,
				    false };

	scan->start = start;
	scan->first = UNKNOWN;
	scan->unsynced = start > 0;
	scan->satisfied = false;
	for (scan->end = start; !scan->satisfied && scan->end < scan->track->size;) {
		if (scan->progress->cancel)
			return fail_errno(scan->err, ECANCELED, "cannot read packets");
		if (!packets_page(scan->decoding, scan->track, &scan->end, &sink, scan->err))
			return false;
		scan->progress->done = scan->end;
		if (scan->progress->tick)
			scan->progress->tick(scan->progress);
	}
	return true;
}

static bool is_goal(const struct packet_request *request, const struct packet *packet)
{
	char text[PACKET_DETAIL_SIZE + 64];

	if (request->goal != GOAL_TEXT)
		return packet->role == (request->goal == GOAL_SYNC ? PACKET_SYNC : PACKET_ERROR);
	text_format(text, sizeof(text), "%s %.*s", packet->name, (int)packet->detail_size,
		    packet->detail_size ? packet->detail : "");
	return strcasestr(text, request->text);
}

static void seek_forward(struct packet_scan *scan, const struct packet *packet)
{
	if (scan->start && scan->first > scan->request.offset)
		scan->satisfied = true;
	if (scan->satisfied || packet->offset <= scan->request.offset ||
	    !is_goal(&scan->request, packet))
		return;
	scan->found = packet->offset;
	scan->satisfied = true;
}

/*
 * Decoding starts at a sync point, so start further back until the scan includes the first packet.
 */
static bool search_forward(struct packet_scan *scan)
{
	uint64_t reach = REACH, start;

	scan->take = seek_forward;
	do {
		start = sub_sat(scan->request.offset, reach);
		reach *= 4;
		if (!scan_from(scan, start))
			return false;
	} while (start && scan->first > scan->request.offset);
	return true;
}

static void seek_backward(struct packet_scan *scan, const struct packet *packet)
{
	if (packet->offset >= scan->request.offset)
		scan->satisfied = true;
	else if (is_goal(&scan->request, packet))
		scan->found = packet->offset;
}

static bool search_backward(struct packet_scan *scan)
{
	scan->take = seek_backward;
	for (uint64_t start = scan->request.offset; start && scan->found == UNKNOWN;) {
		start = sub_sat(start, STRIDE);
		if (!scan_from(scan, start))
			return false;
		scan->request.offset = min_u64(scan->request.offset, scan->first);
	}
	return true;
}

static void keep(struct packet_scan *scan, const struct packet *packet)
{
	struct packet_window *window = scan->window;
	struct packet_row *row = ARRAY_ADD(window->rows, window->count);

	*row = (struct packet_row){ .name = packet->name,
				    .offset = packet->offset,
				    .time_ns = packet->time_ns,
				    .size = packet->size,
				    .detail = window->details.size,
				    .role = packet->role };
	if (packet->size)
		memcpy(row->bytes, packet->bytes, min_u64(packet->size, sizeof(row->bytes)));
	if (packet->detail_size)
		bytes_add(&window->details, packet->detail, packet->detail_size);
	bytes_add_zeros(&window->details, 1);
	if (packet->offset < scan->request.offset)
		scan->before = window->count;
	scan->satisfied = window->count > scan->before + SIDE_ROWS;
}

static bool fill(struct packet_scan *scan)
{
	struct packet_window *window = scan->window;
	uint64_t offset = scan->request.offset;

	scan->take = keep;
	scan->before = 0;
	for (uint64_t reach = REACH; !window->at_start && scan->before < SIDE_ROWS; reach *= 4) {
		window->count = window->details.size = scan->before = 0;
		window->at_start = offset <= reach;
		if (!scan_from(scan, sub_sat(offset, reach)))
			return false;
	}
	window->at_end = scan->end >= scan->track->size;
	window->goal = scan->before;
	if (window->goal &&
	    (window->goal == window->count || window->rows[window->goal].offset > offset))
		window->goal--;
	return true;
}

struct packet_window *packet_window_read(const struct decoding *decoding,
					 const struct packet_request *request,
					 struct progress *progress, struct error *err)
{
	struct packet_scan scan = { decoding, &decoding->tracks[request->track],
				    progress, err,
				    *request, .found = UNKNOWN };

	progress->total = scan.track->size;
	if (request->goal == GOAL_OFFSET)
		scan.found = min_u64(request->offset, scan.track->size);
	else if (!(request->backward ? search_backward(&scan) : search_forward(&scan)))
		return NULL;
	if (scan.found == UNKNOWN) {
		error_set(err, "no %s %s here in this buffer",
			  request->goal == GOAL_SYNC    ? "sync point"
			  : request->goal == GOAL_ERROR ? "error"
							: "match",
			  request->backward ? "before" : "after");
		err->errnum = ENOENT;
		return NULL;
	}
	scan.request.offset = scan.found;
	scan.window = must_alloc(1, sizeof(*scan.window));
	scan.window->request = *request;
	if (fill(&scan))
		return scan.window;
	packet_window_free(scan.window);
	return NULL;
}

void packet_window_free(struct packet_window *window)
{
	bytes_free(&window->details);
	free(window->rows);
	free(window);
}
