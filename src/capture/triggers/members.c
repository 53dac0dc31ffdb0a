#include "capture/triggers/members.h"

#include <stdlib.h>
#include <unistd.h>

#include "base/memory.h"

enum {
	MAX_GENERATIONS = 4 /* forks in a chain that can happen before capture sees the first */
};

void members_init(struct members *members, const struct target *target)
{
	*members = (struct members){ .target = target, .system_wide = target_is_cpu_wide(target) };
	pthread_mutex_init(&members->lock, NULL);
	if (!members->system_wide && !target->pid_count && !target->tid_count)
		members_add(members, target->child);
}

void members_free(struct members *members)
{
	map_free(&members->pids, free);
	map_free(&members->non_members, NULL);
	map_free(&members->in_cgroup, free);
	map_free(&members->listed, NULL);
}

void members_add(struct members *members, int32_t pid)
{
	pthread_mutex_lock(&members->lock);
	if (!members->system_wide)
		free(map_put(&members->pids, (uint32_t)pid, must_copy(&pid, 1, sizeof(pid))));
	pthread_mutex_unlock(&members->lock);
}

struct ids members_list(struct members *members, bool all)
{
	struct ids pids = { 0 };
	const int32_t *pid;

	if (members->target->cgroup)
		return cgroup_processes(members->target->cgroup);
	if (members->system_wide && all)
		pids = proc_processes();
	if (members->system_wide && members->target->child)
		ids_add(&pids, members->target->child);
	pthread_mutex_lock(&members->lock);
	for (size_t at = 0; (pid = map_next(&members->pids, &at));)
		ids_add(&pids, *pid);
	pthread_mutex_unlock(&members->lock);
	return pids;
}

struct ids members_ended(struct members *members)
{
	struct ids pids = members->system_wide ? (struct ids){ 0 } : members_list(members, false);
	struct ids ended = { 0 };

	for (size_t i = 0; i < pids.count; i++)
		if (!proc_state(pids.ids[i]))
			ids_add(&ended, pids.ids[i]);
	ids_free(&pids);
	return ended;
}

void members_prune(struct members *members, const struct ids *ended)
{
	map_free(&members->in_cgroup, free);
	pthread_mutex_lock(&members->lock);
	for (size_t i = 0; i < ended->count; i++)
		free(map_remove(&members->pids, (uint32_t)ended->ids[i]));
	map_free(&members->non_members, NULL);
	pthread_mutex_unlock(&members->lock);
}

bool members_is_in_cgroup(struct members *members, int32_t tid)
{
	const bool *known = map_get(&members->in_cgroup, (uint32_t)tid);
	bool inside;

	if (!members->target->cgroup || known)
		return !known || *known;
	inside = cgroup_has(members->target->cgroup, tid);
	map_put(&members->in_cgroup, (uint32_t)tid, must_copy(&inside, 1, sizeof(inside)));
	return inside;
}

struct ids members_joined(struct members *members)
{
	struct ids pids = members_list(members, false), joined = { 0 };
	struct map listed = { 0 };

	for (size_t i = 0; i < pids.count; i++) {
		map_put(&listed, (uint32_t)pids.ids[i], members);
		if (!map_get(&members->listed, (uint32_t)pids.ids[i]))
			ids_add(&joined, pids.ids[i]);
	}
	map_free(&members->listed, NULL);
	members->listed = listed;
	ids_free(&pids);
	return joined;
}

static bool has(struct members *members, const struct map *map, int64_t pid)
{
	bool found;

	pthread_mutex_lock(&members->lock);
	found = map_get(map, (uint64_t)pid) != NULL;
	pthread_mutex_unlock(&members->lock);
	return found;
}

static bool is_descendant(struct members *members, int32_t pid)
{
	int64_t parent = pid;

	/* auxtop may descend from the target, but neither it nor its hooks are part of it. */
	for (int i = 0; i < MAX_GENERATIONS && parent > 1 && parent != getpid(); i++) {
		parent = proc_status((int32_t)parent, "PPid");
		if (has(members, &members->pids, parent))
			return true;
	}
	return false;
}

static bool is_listed(const int32_t *ids, size_t count, int32_t id)
{
	for (size_t i = 0; i < count; i++)
		if (ids[i] == id)
			return true;
	return false;
}

/*
 * Returns whether only the threads that -t names count in this process. auxtop itself is excluded
 * even as a descendant of the target, or saving a snapshot could trigger the next one.
 */
static bool only_named_threads(const struct target *target, int32_t pid)
{
	return pid == getpid() || (target->tid_count && !target->pid_count);
}

static bool follows_children(const struct target *target)
{
	return !target->no_inherit && !target->per_thread;
}

struct ids members_family(const struct members *members, int32_t pid)
{
	struct ids pids = { 0 };

	ids_add(&pids, pid);
	if (follows_children(members->target) && !only_named_threads(members->target, pid))
		proc_add_descendants(&pids);
	return pids;
}

struct ids members_threads(const struct members *members, int32_t pid, const struct ids *known)
{
	const struct target *target = members->target;
	struct ids all = proc_threads(pid), tids = { 0 };

	for (size_t i = 0; i < all.count; i++)
		if ((!only_named_threads(target, pid) ||
		     is_listed(target->tids, target->tid_count, all.ids[i])) &&
		    !(known && is_listed(known->ids, known->count, all.ids[i])))
			ids_add(&tids, all.ids[i]);
	ids_free(&all);
	return tids;
}

void members_set_inherit(const struct members *members, int32_t pid, struct perf_event_attr *attr)
{
	attr->inherit = !only_named_threads(members->target, pid);
	attr->inherit_thread = attr->inherit && !follows_children(members->target);
}

bool members_is_of_command(const struct members *members, int32_t pid)
{
	while (pid > 1 && pid != members->target->child)
		pid = proc_origin(pid).parent;
	return pid > 1;
}

bool members_include(struct members *members, int32_t pid, int32_t tid)
{
	const struct target *target = members->target;

	if (is_listed(target->tids, target->tid_count, tid))
		return true;
	if (only_named_threads(target, pid))
		return false;
	if (members->system_wide)
		return true;
	if (has(members, &members->pids, pid))
		return true;
	if (!follows_children(target) || has(members, &members->non_members, pid))
		return false;
	if (is_descendant(members, pid)) {
		members_add(members, pid);
		return true;
	}
	pthread_mutex_lock(&members->lock);
	map_put(&members->non_members, (uint32_t)pid, members);
	pthread_mutex_unlock(&members->lock);
	return false;
}
