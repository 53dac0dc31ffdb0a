/* `auxtop export --format folded`: a line for each call path, as flame graph tools read it. */
#include <inttypes.h>
#include <string.h>

#include "app/saved/export.h"
#include "base/text.h"
#include "decode/analysis/profile.h"

enum {
	NAME_SIZE = 4096
};

/* The format has no quoting, so a semicolon in a name becomes a colon. */
static void add_name(struct bytes *path, const char *name)
{
	char plain[NAME_SIZE];

	text_plain(plain, sizeof(plain), name);
	for (char *at = plain; (at = strchr(at, ';'));)
		*at = ':';
	bytes_add(path, plain, strlen(plain));
}

static void add_frame(struct bytes *path, const struct function *function)
{
	bytes_add(path, ";", 1);
	add_name(path, function_label(function));
}

static void drop_frame(struct bytes *path)
{
	path->size = (size_t)((uint8_t *)memrchr(path->data, ';', path->size) - path->data);
}

static bool write_thread(struct export_job *job, const struct thread_profile *thread, bool weighted,
			 struct error *err)
{
	const struct call_node *root = thread->root, *last = root;
	struct bytes path = { 0 };
	bool good = true;

	add_name(&path,
		 thread->thread.name && thread->thread.name[0] ? thread->thread.name : "[unknown]");
	for (const struct call_node *node; good && (node = call_node_next(last, root));
	     last = node) {
		uint64_t amount =
			weighted ? node->self.events : amount_in(node->self, job->request->by_time);
		char count[24];

		for (; last != node->caller; last = last->caller)
			drop_frame(&path);
		add_frame(&path, node->function);
		text_format(count, sizeof(count), " %" PRIu64 "\n", amount);
		good = !amount || (output_write(&job->output, path.data, path.size, err) &&
				   output_write(&job->output, count, strlen(count), err));
	}
	bytes_free(&path);
	return good;
}

/*
 * Counts of samples with different periods would give a flame graph the wrong widths, so the
 * periods are summed instead, unless --unit asks for something else. Returns whether they are.
 */
static bool choose_weights(const struct export_job *job, const struct profile *profile)
{
	bool weighted = !decode_request_has(job->request, OPTION_UNIT);

	if (profile->period != UNKNOWN || job->request->by_time)
		return false;
	if (!job->run.quiet && weighted)
		print_warning("the samples have different periods, so each line counts the %s that "
			      "its samples represent; --unit count gives the number of samples",
			      profile_weight_unit(profile));
	else if (!job->run.quiet)
		print_warning("the samples have different periods, so their counts misstate the "
			      "shares; omit --unit count to weight them");
	return weighted;
}

/* The format has no comments. A line with a count of 0 is valid, and changes no share. */
static bool write_coverage(struct export_job *job, const struct walk_result *result,
			   struct error *err)
{
	struct bytes line = { 0 };
	bool good;

	if (!result->uncovered_ns)
		return true;
	add_name(&line, "[not covered]");
	bytes_add(&line, ";", 1);
	add_name(&line, coverage_describe(result).text);
	bytes_add(&line, " 0\n", 3);
	good = output_write(&job->output, line.data, line.size, err);
	bytes_free(&line);
	return good;
}

bool export_folded(struct export_job *job, struct error *err)
{
	struct profile *profile =
		profile_build(job->run.decoding, &job->run.options,
			      decode_request_profile_flags(job->request) | PROFILE_ALL_PATHS, err);
	bool good = profile, weighted;

	if (good)
		decode_run_print_notes(&job->run, &profile->result);
	if (good && job->request->by_time && profile->total.count && !profile->timed)
		good = fail_time_unit(err);
	weighted = good && choose_weights(job, profile);
	for (size_t i = 0; good && i < profile->thread_count; i++)
		good = write_thread(job, profile->threads[i], weighted, err);
	good = good && write_coverage(job, &profile->result, err);
	profile_free(profile);
	return good;
}
