#include "capture/triggers/breakpoints.h"

#include <errno.h>
#include <linux/hw_breakpoint.h>
#include <string.h>

#include "base/text.h"

static bool is_in(const struct probe *probe, const struct mapping_record *mapping)
{
	return probe->fd >= 0 && probe->place.pid &&
	       probe->place.address - mapping->start < mapping->size;
}

/* Returns whether PID was forked, directly or not, from PLACE's process after it was armed. */
static bool has_inherited(int32_t pid, const struct probe_place *place)
{
	while (pid != place->pid) {
		struct proc_origin origin = proc_origin(pid);

		if (!origin.only_forked || origin.start_ticks <= place->armed_ticks)
			return false;
		pid = origin.parent;
	}
	return true;
}

/* An ADDRESS of 0 stands for any address in the mapping. */
static bool is_covered(const struct probes *probes, uint32_t trigger, enum probe_role role,
		       const struct mapping_record *mapping, int32_t pid, uint64_t address)
{
	uint64_t stack_start = proc_origin(pid).stack_start;
	const struct probe *probe;
	struct map checked = { 0 };
	bool covered = false;

	for (size_t at = 0; !covered && (probe = map_next(&probes->events, &at));)
		covered = probe->trigger == trigger && probe->role == role &&
			  is_in(probe, mapping) && probe->place.inode == mapping->inode &&
			  probe->place.stack_start == stack_start &&
			  (!address || probe->place.address == address) &&
			  !map_put(&checked, (uint32_t)probe->place.pid, &checked) &&
			  has_inherited(pid, &probe->place);
	map_free(&checked, NULL);
	return covered;
}

bool breakpoints_cover(struct probes *probes, uint32_t trigger, enum probe_role role,
		       const struct mapping_record *mapping)
{
	/* The process may have run the same program again, at the same address. */
	probes_close_ended(probes);
	return is_covered(probes, trigger, role, mapping, mapping->pid, 0);
}

void breakpoints_remove_replaced(struct probes *probes, const struct mapping_record *mapping)
{
	struct probe *probe;

	/*
	 * A copy of the same code on huge pages is a deleted file, and the breakpoints stay right.
	 */
	if (strstr(mapping->path, " (deleted)"))
		return;
	for (size_t at = 0; (probe = map_next(&probes->events, &at));)
		if (is_in(probe, mapping) && probe->place.pid == mapping->pid &&
		    probe->place.inode != mapping->inode)
			probe_close(probe);
}

/* Counts the debug registers that TRIGGER uses in the process, or that the other triggers do. */
static size_t count_registers(const struct probes *probes, int32_t pid, uint32_t trigger, bool own)
{
	const struct probe *probe;
	struct map registers = { 0 };
	size_t count;

	for (size_t at = 0; (probe = map_next(&probes->events, &at));)
		if (probe->fd >= 0 && probe->place.pid == pid && (probe->trigger == trigger) == own)
			map_put(&registers, probe->place.address ^ (uint64_t)probe->trigger << 48,
				&registers);
	count = registers.count;
	map_free(&registers, NULL);
	return count;
}

/* EARLIER registers are taken by functions of the same name, and PLACED by this function. */
static bool explain_failure(const struct probes *probes, const struct breakpoint_request *request,
			    int32_t pid, size_t earlier, size_t placed, struct error *err)
{
	size_t needed = earlier + request->count, others;

	if (errno == EMFILE)
		return fail(err, "the target has too many threads for hardware breakpoints");
	if (errno != ENOSPC)
		return fail_errno(err, errno, "cannot place a hardware breakpoint");
	error_set(err, "it needs %s%zu hardware breakpoint%s%s, and %zu %s free",
		  earlier ? "at least " : "", needed, needed == 1 ? "" : "s",
		  request->count > 1 ? " (one for each entry and exit)" : "", earlier + placed,
		  earlier + placed == 1 ? "is" : "are");
	others = count_registers(probes, pid, request->trigger, false);
	if (others)
		text_append(err->cause, sizeof(err->cause), " while other triggers hold %zu",
			    others);
	return false;
}

static uint64_t address_of(const struct breakpoint_request *request, size_t index)
{
	return request->mapping->start + request->points[index].offset - request->mapping->offset;
}

/* Returns how many of the points were placed. */
static size_t place_points(struct probes *probes, const struct members *members,
			   const struct breakpoint_request *request, int32_t pid,
			   const struct ids *tids)
{
	struct probe probe = { .trigger = request->trigger,
			       .place = { .pid = pid,
					  .inode = request->mapping->inode,
					  .stack_start = proc_origin(pid).stack_start,
					  .armed_ticks = proc_now_ticks() } };
	union event_attr attr = { .attr = { .type = PERF_TYPE_BREAKPOINT,
					    .bp_type = HW_BREAKPOINT_X,
					    .bp_len = request->length,
					    .exclude_kernel = 1,
					    .exclude_hv = 1,
					    .remove_on_exec = 1 } };
	size_t placed = 0;

	members_set_inherit(members, pid, &attr.attr);
	for (; placed < request->count; placed++) {
		attr.attr.bp_addr = probe.place.address = address_of(request, placed);
		probe.role = request->points[placed].role;
		probe.reading = request->points[placed].reading;
		if (!probes_add(probes, attr, NULL, tids, probe))
			break;
	}
	return placed;
}

static bool add_to_process(struct probes *probes, const struct members *members,
			   const struct breakpoint_request *request, int32_t pid, struct error *err)
{
	size_t earlier = count_registers(probes, pid, request->trigger, true), placed;
	struct ids tids = members_threads(members, pid, NULL), newer;
	bool added;

	placed = place_points(probes, members, request, pid, &tids);
	added = placed == request->count ||
		explain_failure(probes, request, pid, earlier, placed, err);
	/*
	 * A thread that started meanwhile may have come from one that was not armed yet. If it did
	 * inherit the breakpoints, a second set may not fit, which does no harm.
	 */
	newer = members_threads(members, pid, &tids);
	if (added)
		place_points(probes, members, request, pid, &newer);
	ids_free(&newer);
	ids_free(&tids);
	return added;
}

struct mapping_match {
	const struct mapping_record *wanted;
	uint64_t address;
	bool found;
};

static void match_mapping(void *context, const struct mapping_record *mapping)
{
	struct mapping_match *match = context;
	const struct mapping_record *wanted = match->wanted;

	match->found |= match->address - mapping->start < mapping->size &&
			mapping->inode == wanted->inode &&
			mapping->start - mapping->offset == wanted->start - wanted->offset;
}

static bool add_to_family(struct probes *probes, const struct members *members,
			  const struct breakpoint_request *request, struct map *visited,
			  struct error *err)
{
	uint64_t entry = address_of(request, request->count - 1);
	enum probe_role role = request->points[request->count - 1].role;
	struct ids pids = members_family(members, request->mapping->pid);
	bool added = true;

	for (size_t i = 0; added && i < pids.count; i++) {
		struct mapping_match match = { request->mapping, entry, .found = i == 0 };

		if (map_put(visited, (uint32_t)pids.ids[i], visited))
			continue;
		if (!match.found)
			proc_mappings(pids.ids[i], match_mapping, &match);
		if (match.found && !is_covered(probes, request->trigger, role, request->mapping,
					       pids.ids[i], entry))
			added = add_to_process(probes, members, request, pids.ids[i], err);
	}
	ids_free(&pids);
	return added;
}

/* The kernel reports no mappings for a forked child, so children are armed with their parent. */
bool breakpoints_add(struct probes *probes, const struct members *members,
		     const struct breakpoint_request *request, struct error *err)
{
	struct map visited = { 0 };
	struct error ignored;
	bool added = add_to_family(probes, members, request, &visited, err);

	/* As with threads, a child that started meanwhile may or may not have inherited them. */
	if (added)
		add_to_family(probes, members, request, &visited, &ignored);
	map_free(&visited, NULL);
	return added;
}
