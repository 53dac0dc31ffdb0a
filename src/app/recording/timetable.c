/* Schedules the requests for -D and --duration. */
#include "app/recording/timetable.h"

#include "base/clock.h"
#include "base/numbers.h"

static uint64_t time_after(uint64_t started_ns, uint64_t delay_ns)
{
	return delay_ns && delay_ns < UNKNOWN - started_ns ? started_ns + delay_ns : UNKNOWN;
}

struct timetable timetable_of(const struct settings *settings, uint64_t started_ns)
{
	return (struct timetable){ time_after(started_ns, settings->start_delay_ns),
				   time_after(started_ns, settings->duration_ns) };
}

bool timetable_take(struct timetable *timetable, struct request *request)
{
	bool resumes = timetable->resume_ns < timetable->stop_ns;

	if (timetable_wait(timetable))
		return false;
	*request = (struct request){ .kind = resumes ? REQUEST_RESUME : REQUEST_STOP };
	*(resumes ? &timetable->resume_ns : &timetable->stop_ns) = UNKNOWN;
	return true;
}

uint64_t timetable_wait(const struct timetable *timetable)
{
	uint64_t next_ns = min_u64(timetable->resume_ns, timetable->stop_ns);

	return next_ns == UNKNOWN ? UNKNOWN : sub_sat(next_ns, clock_monotonic_ns());
}
