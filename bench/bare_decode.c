/*
 * bare_decode flow PATH: runs libipt's block decoder over the Intel PT in PATH, on one thread and
 * with the largest blocks that it gives, and prints how many instructions it found. It does nothing
 * else but give libipt the code of each process that resumes.
 *
 * bare_decode end PATH: reads what the Packets view shows for End, and prints how many rows it has.
 */
#include <err.h>
#include <inttypes.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "decode/decoding.h"
#include "decode/formats/intel_pt.h"
#include "decode/pipeline/packet_window.h"
#include "decode/pipeline/pipeline.h"
#include "store/load.h"

static void set_image(struct pt_block_decoder *decoder, struct pt_state *state,
		      const struct segment *segment, uint64_t tsc)
{
	uint64_t time = pt_state_time(state, segment, tsc);
	struct owner owner = owner_by_records(state->decoding, segment, segment->cpu, time);
	const struct address_space *space =
		machine_address_space(&state->decoding->machine, owner.pid, time, &owner.validity);

	pt_blk_set_image(decoder, pt_state_image(state, space, time)->image);
}

static uint64_t count_instructions(struct pt_state *state, const struct segment *segment)
{
	struct pt_config config = pt_state_config(state, segment, 0, segment->size);
	struct pt_block_decoder *decoder;
	uint64_t count = 0;

	config.flags = (struct pt_conf_flags){ 0 };
	decoder = pt_blk_alloc_decoder(&config);
	for (int status; (status = pt_blk_sync_forward(decoder)) >= 0;) {
		for (bool has_image = false; status >= 0;) {
			struct pt_block block;
			struct pt_event event;

			if (!(status & pts_event_pending)) {
				block.ninsn = 0;
				status = pt_blk_next(decoder, &block, sizeof(block));
				count += block.ninsn;
				continue;
			}
			status = pt_blk_event(decoder, &event, sizeof(event));
			if (status >= 0 && (!has_image || event.type == ptev_enabled))
				set_image(decoder, state, segment, event.tsc);
			has_image = true;
		}
	}
	pt_blk_free_decoder(decoder);
	return count;
}

static uint64_t decode_track(struct pt_state *state, const struct track *track)
{
	struct segment segment = { .chunk = track->chunks[track->chunk_count - 1],
				   .cpu = track->cpu,
				   .tid = track->chunks[0]->tid,
				   .time_ns = UNKNOWN,
				   .decoder = track->decoder };
	struct bytes trace = { 0 };
	struct error error;
	uint64_t count;

	for (size_t i = 0; i < track->chunk_count; i++) {
		const struct extent *bytes = &track->chunks[i]->bytes;

		if (!extent_read(bytes, 0, bytes_extend(&trace, bytes->size), bytes->size, &error))
			errx(1, "%s", error.cause);
	}
	segment.bytes = trace.data;
	segment.size = trace.size;
	count = count_instructions(state, &segment);
	bytes_free(&trace);
	return count;
}

static uint64_t decode_flow(const struct decoding *decoding)
{
	struct pt_state *state = decoder_open(&intel_pt_decoder, decoding);
	uint64_t count = 0;

	for (size_t i = 0; i < decoding->track_count; i++)
		if (decoding->tracks[i].decoder == &intel_pt_decoder)
			count += decode_track(state, &decoding->tracks[i]);
	decoder_close(&intel_pt_decoder, state);
	return count;
}

static uint64_t read_end(const struct decoding *decoding)
{
	struct packet_request request = { .offset = UNKNOWN };
	struct progress progress = { 0 };
	struct packet_window *window;
	struct error error;
	uint64_t count;

	for (size_t i = 0; i < decoding->track_count; i++)
		if (decoding->tracks[i].size > decoding->tracks[request.track].size)
			request.track = i;
	window = packet_window_read(decoding, &request, &progress, &error);
	if (!window)
		errx(1, "%s", error.cause);
	count = window->count;
	packet_window_free(window);
	return count;
}

int main(int argc, char **argv)
{
	struct decoding *decoding;
	struct snapshot *snapshot;
	struct error error;

	if (argc != 3)
		errx(2, "usage: bare_decode flow|end PATH");
	snapshot =
		load_paths((const char *const *)argv + 2, 1, &(struct load_options){ 0 }, &error);
	if (!snapshot || !(decoding = decoding_open(snapshot, NULL, &error)))
		errx(1, "%s", error.cause);
	printf("%" PRIu64 "\n",
	       strcmp(argv[1], "end") ? decode_flow(decoding) : read_end(decoding));
	decoding_close(decoding);
	snapshot_free(snapshot);
	return 0;
}
