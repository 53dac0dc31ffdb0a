/* Turns presses of the tuning keys into requests: a run of presses makes one. */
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

/* Start with { 0 }. */
struct tuner {
	struct tuning wanted; /* not yet sent */
	struct tuning sent;   /* not yet applied or refused */
	uint64_t due_ns;      /* when WANTED is to be sent; 0 if nothing is */
};

/* The word that `auxtop set` has for it. */
const char *knob_name(enum knob knob);
uint64_t knob_value(const struct tuning *tuning, enum knob knob);
struct figure knob_figure(enum knob knob, uint64_t value);
bool knob_applies(const struct status *status, enum knob knob);

/* What the sample-size keys change. */
enum knob sample_knob(const struct status *status);

/* The tuning that will hold once all that was asked for is applied. */
struct tuning tuner_goal(const struct tuner *tuner, const struct status *status);

/* These fail, saying why, if the source allows no such change. */
bool tuner_step(struct tuner *tuner, const struct status *status, enum knob knob, bool up,
		uint64_t now_ns, struct error *err);
bool tuner_next_mode(struct tuner *tuner, const struct status *status, uint64_t now_ns,
		     struct error *err);

/* Takes "buffer=8M mode=full", or a bare size for the buffer. The change is due at once. */
bool tuner_type(struct tuner *tuner, const struct status *status, const char *text, uint64_t now_ns,
		struct error *err);

/* Moves what is wanted into CHANGE. False if the presses cancelled out, or there were none. */
bool tuner_take(struct tuner *tuner, const struct status *status, struct tuning *change);

/* True if all that is wanted leaves the buffers as they are. */
bool tuner_keeps_buffers(const struct tuner *tuner);

/* To be called with each new status. */
void tuner_update(struct tuner *tuner, const struct status *status);

#endif
