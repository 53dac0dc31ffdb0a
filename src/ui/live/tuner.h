/*
 * Turns presses of the tuning keys into requests. Presses in quick succession become one request.
 */
#ifndef UI_LIVE_TUNER_H
#define UI_LIVE_TUNER_H

#include "app/control/status.h"
#include "base/error.h"
#include "base/units.h"

enum knob {
	KNOB_BUFFER,
	KNOB_SNAPSHOT,
	KNOB_SAMPLE,
	KNOB_RATE,
	KNOB_COUNT,
};

/* Initialize with { 0 }. */
struct tuner {
	struct tuning wanted; /* not yet sent */
	struct tuning sent;   /* not yet applied or refused */
	uint64_t due_ns;      /* when to send WANTED; 0 if nothing is pending */
};

/* Returns the knob's name in `auxtop set`. */
const char *knob_name(enum knob knob);
uint64_t knob_value(const struct tuning *tuning, enum knob knob);
struct figure knob_figure(enum knob knob, uint64_t value);
bool knob_applies(const struct status *status, enum knob knob);

/* Returns the knob that the [ and ] keys change. */
enum knob sample_knob(const struct status *status);

/* Returns the tuning that will be in effect once all pending changes are applied. */
struct tuning tuner_goal(const struct tuner *tuner, const struct status *status);

/* These fail, and set ERR, if the source does not allow the change. */
bool tuner_step(struct tuner *tuner, const struct status *status, enum knob knob, bool up,
		uint64_t now_ns, struct error *err);
bool tuner_next_mode(struct tuner *tuner, const struct status *status, uint64_t now_ns,
		     struct error *err);

/*
 * Parses "buffer=8M mode=full", or a bare buffer size. The change is due immediately. If a setting
 * is invalid, it fails and changes nothing.
 */
bool tuner_type(struct tuner *tuner, const struct status *status, const char *text, uint64_t now_ns,
		struct error *err);

/* Moves the unsent changes into CHANGE. Returns false if there were none, or they cancel out. */
bool tuner_take(struct tuner *tuner, const struct status *status, struct tuning *change);

/* Returns true if the unsent changes can be applied without reopening the buffers. */
bool tuner_keeps_buffers(const struct tuner *tuner);

/* Call it with each new status. */
void tuner_update(struct tuner *tuner, const struct status *status);

#endif
