/* Chooses stalls where no trigger has: the longest intervals in which a thread had work to do. */
#ifndef DECODE_EXPLAIN_CHOICE_H
#define DECODE_EXPLAIN_CHOICE_H

#include "decode/explain/account.h"

enum {
	MAX_CHOSEN = 3
};

struct choice {
	struct chosen {
		int32_t tid;
		struct period period;
	} stalls[MAX_CHOSEN]; /* the longest first */
	size_t count;
};

/* Looks only at the thread and the time that REQUEST names. */
struct choice stalls_choose(const struct accounts *accounts, const struct explain_request *request);

#endif
