/* The private state of the files that implement triggers.h. */
#ifndef CAPTURE_TRIGGERS_TRIGGER_SET_H
#define CAPTURE_TRIGGERS_TRIGGER_SET_H

#include "capture/triggers/calls.h"
#include "capture/triggers/hit_cost.h"
#include "capture/triggers/intervals.h"
#include "capture/triggers/members.h"
#include "capture/triggers/recent_calls.h"
#include "capture/triggers/site_search.h"
#include "capture/triggers/triggers.h"

/* The time that one trigger's probes have taken from the target. */
struct trigger_cost {
	struct hit_cost hit;
	uint64_t syscall_ns; /* what every system call pays for the tracepoints and their filter */
	uint64_t new_ns;     /* not yet added to the others */
	uint64_t total_ns;
	uint64_t window_ns;
	uint64_t debt_ns;  /* what the budget has not paid for yet */
	uint64_t burst_ns; /* since BURST_START_NS, when it was last armed or free of debt */
	uint64_t burst_start_ns;
	bool warned;
};

/* What the costs of all triggers are measured against. */
struct costs {
	struct hit_cost hits[PROBE_KIND_COUNT];
	uint64_t accounted_ns;
	uint64_t window_start_ns;
	uint64_t target_cpu_ns; /* at the start of the window */
	uint64_t busy_cpus_ppm; /* the CPUs that the target used in the last window; at least one */
	unsigned empty_windows; /* successive windows that ended with no process in the target */
};

struct trigger {
	struct trigger_spec spec;
	struct trigger_status status;
	struct site_context site_context;
	struct sites sites;
	struct trigger_spec end_spec; /* between: SPEC, with its second point as the first */
	struct sites end_sites;
	struct syscall_set *syscalls; /* NULL unless it is loop: or syscall: */
	struct intervals intervals;
	struct {
		uint64_t checked_ns; /* the calls that were due before this have been looked at */
		struct map last_firings;
	} stuck;
	struct trigger_cost cost;
	struct recent_calls recent; /* protected by the lock */
	uint64_t armed_ns;          /* a call that began earlier may lack hits, and is not timed */
	int32_t late_pid;    /* the last process that got breakpoints after it had started to run */
	uint64_t armed_late; /* how many processes did */
	unsigned announcements;
	uint64_t due_ns;    /* when every: fires next, or when the open intervals are looked at */
	bool is_suppressed; /* fill: this crossing was already counted as suppressed */
};

struct trigger_command {
	enum trigger_op kind;
	uint64_t ticket;
	char text[LONGEST_TRIGGER];
};

struct triggers {
	struct triggers_setup setup;
	struct members members;
	pthread_t thread;
	bool running;
	int wakeup_fd;

	/* Used only by the trigger thread. */
	struct probes probes;
	struct calls calls;
	struct costs costs;
	int *exit_watches; /* a pidfd for each -p process, or -1 once it has exited */
	uint32_t last_id;
	bool explained_uprobes;
	uint64_t cpus_checked_ns; /* when HAS_NEW_CPU was last found out */
	bool has_new_cpu;

	pthread_mutex_t lock;               /* protects what follows, and each status */
	struct trigger *list[MAX_TRIGGERS]; /* only the trigger thread changes it */
	uint32_t count;
	struct queue commands;
	struct queue mappings; /* not yet searched; each owns its path */
	bool finishing;
	bool target_ended;
	int32_t daemon; /* the trigger thread makes it the target's child; or 0 */
};

/* Passes FIRING to the gate and counts it. Hold the lock. Returns false if it is suppressed. */
bool triggers_fire(struct triggers *triggers, struct trigger *trigger, struct firing *firing);

/* Returns NULL if the trigger has been removed. Other threads must hold the lock. */
struct trigger *triggers_find(const struct triggers *triggers, uint32_t id);

/*
 * Only the trigger thread calls the rest, while it runs. They are grouped by the file that defines
 * them.
 */

/* trigger_commands.c */

/* Executes COMMAND, and passes its result to the setup's answer(). */
void triggers_run_command(struct triggers *triggers, const struct trigger_command *command);

/* The caller must remove its probes. */
void trigger_free(struct trigger *trigger);

/* trigger_arming.c */

/* Opens the trigger's probes, if it has any. On failure it may leave some of them open. */
bool triggers_arm(struct triggers *triggers, struct trigger *trigger, struct error *err);

/* Reopens all probes after a CPU has come online. */
void triggers_rearm(struct triggers *triggers);

/*
 * Opens the tracepoint on the target's threads, so that other processes do not pay for it. Sets
 * errno on failure.
 */
bool triggers_probe_threads(struct triggers *triggers, union event_attr attr, const char *filter,
			    struct probe probe);

/* Each takes the lock, and sets that field of the trigger's status. */
void triggers_set_method(struct triggers *triggers, struct trigger *trigger, const char *method);
void triggers_set_reason(struct triggers *triggers, struct trigger *trigger, const char *reason);
void triggers_set_state(struct triggers *triggers, struct trigger *trigger,
			enum trigger_state state);

/* Warns of ERR, and removes the trigger's probes for good. */
void triggers_mark_failed(struct triggers *triggers, struct trigger *trigger,
			  const struct error *err);

/* function_triggers.c, for the triggers that trigger_is_on_function() selects */

/* Fails if the function cannot be probed, or if it is missing and unlikely to be loaded later. */
bool function_trigger_arm(struct triggers *triggers, struct trigger *trigger, struct error *err);

/* Searches a new mapping for each trigger. A trigger that cannot probe it is marked as failed. */
void triggers_scan_mapping(struct triggers *triggers, const struct mapping_record *mapping);

/* Searches the processes that have moved into the cgroup. No record reports such a move. */
void triggers_scan_joiners(struct triggers *triggers);

/* Reviews the triggers whose review is due (see sites_review()). Returns when the next one is. */
uint64_t triggers_review(struct triggers *triggers);

/* kernel_triggers.c, for the triggers that trigger_is_on_kernel() selects */

/* Fails if a system call is unknown, or if the kernel's tracepoints cannot be opened. */
bool kernel_trigger_arm(struct triggers *triggers, struct trigger *trigger, struct error *err);

/* Counts the interval that HIT ends, if any, and fires if it was slow. */
void kernel_trigger_process_hit(struct triggers *triggers, struct trigger *trigger,
				const struct hit *hit);

/* Looks at the open intervals. Returns when the records must be read again. */
uint64_t kernel_trigger_check(struct trigger *trigger, uint64_t now_ns);

/* Forgets the threads that have ended. */
void kernel_trigger_prune(struct triggers *triggers, struct trigger *trigger);

/* trigger_hits.c */

/*
 * Drains the probes and processes their hits. Returns whether any was of a kind that wakes this
 * thread. probes_drain() explains *MORE.
 */
bool triggers_process_hits(struct triggers *triggers, bool *more);

/*
 * Looks at the calls and intervals that have not ended. All hits before READ_NS must have been
 * processed. Returns when the hits must be read again.
 */
uint64_t triggers_check_open_intervals(struct triggers *triggers, uint64_t read_ns);

/* Adds a finished call, span or wait to the histogram, and to the normal calls if it is one. */
void triggers_count_call(struct triggers *triggers, struct trigger *trigger,
			 struct normal_call call, uint64_t callee);

/* Fires for something that took too long. The snapshot's detail is "WHAT took TIME". */
void triggers_fire_slow(struct triggers *triggers, struct trigger *trigger, const char *what,
			struct firing *firing);

/*
 * For probes that do not wake the reader: returns how soon their records must be read again, if an
 * interval has been open for AGE_NS.
 */
uint64_t triggers_read_interval(uint64_t threshold_ns, uint64_t age_ns);

/* stuck.c */

/*
 * Fires a stuck: trigger for the calls that are due. All hits before READ_NS must have been
 * processed. Returns when to call it again.
 */
uint64_t stuck_check(struct triggers *triggers, struct trigger *trigger, uint64_t read_ns);

/*
 * Returns whether the call that began with ENTRY may fire at TIME_NS. It may not if its thread has
 * fired since then, for this call or for one around or inside it.
 */
bool stuck_claim(struct trigger *trigger, const struct hit *entry, uint64_t time_ns);

/* trigger_cost.c */

/* Sets the cost of one of the trigger's hits. Fails if it is unknown and there is a budget. */
bool triggers_measure_cost(struct triggers *triggers, struct trigger *trigger, enum probe_kind kind,
			   struct error *err);

/* Starts the first window in which costs are measured. */
void triggers_start_costs(struct triggers *triggers);

/*
 * Call it after each batch of hits. It updates the costs, and disarms, arms or removes probes as
 * needed. Returns the time by which it must be called again.
 */
uint64_t triggers_limit_costs(struct triggers *triggers, bool finishing);

/* Call it after placing probes. It disarms them if the budget has disarmed their trigger. */
void triggers_keep_disarmed(struct triggers *triggers, struct trigger *trigger);

#endif
