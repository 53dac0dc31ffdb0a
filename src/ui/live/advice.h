/* Builds one sentence of advice from the gauge, such as a better buffer size. */
#ifndef UI_LIVE_ADVICE_H
#define UI_LIVE_ADVICE_H

#include "app/control/status.h"

struct advice {
	char text[320]; /* empty if there is none */
};

struct advice advise_on_recording(const struct status *status);
struct advice advise_on_buffer(const struct status *status, const struct reading *reading);

#endif
