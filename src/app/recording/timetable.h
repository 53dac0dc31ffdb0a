/* The requests that the command line schedules: the resume for -D, and the stop for --duration. */
#ifndef APP_RECORDING_TIMETABLE_H
#define APP_RECORDING_TIMETABLE_H

#include "app/control/request.h"
#include "app/recording/settings.h"

/* The times are monotonic, or UNKNOWN if the request is not scheduled. */
struct timetable {
	uint64_t resume_ns;
	uint64_t stop_ns;
};

struct timetable timetable_of(const struct settings *settings, uint64_t started_ns);

/* Removes a request that is due and stores it in REQUEST. Returns false if none is due. */
bool timetable_take(struct timetable *timetable, struct request *request);

/* Returns the time until the next request is due, or UNKNOWN. */
uint64_t timetable_wait(const struct timetable *timetable);

#endif
