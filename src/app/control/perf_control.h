/*
 * --control: perf's control protocol. Each command is one word on a line, and is answered with
 * "ack".
 */
#ifndef APP_CONTROL_PERF_CONTROL_H
#define APP_CONTROL_PERF_CONTROL_H

#include "app/control/log.h"
#include "app/control/request.h"

/* The ticket of every request that arrives through --control. */
#define PERF_CONTROL_TICKET UINT64_MAX

struct perf_control {
	int commands; /* the descriptor to poll; -1 if there is none, or after EOF */
	int acks;
	char word[128];
	size_t size;
};

#define NO_PERF_CONTROL ((struct perf_control){ .commands = -1, .acks = -1 })

/*
 * SPEC is "fifo:COMMANDS[,ACKS]" or "fd:COMMANDS[,ACKS]". Fails if SPEC is malformed, or if a FIFO
 * or descriptor cannot be opened.
 */
bool perf_control_open(struct perf_control *control, const char *spec, struct error *err);
void perf_control_close(struct perf_control *control);

/* Reads the pending input, and passes each command to SUBMIT. */
void perf_control_read(struct perf_control *control, struct log *log,
		       void (*submit)(void *context, const struct request *request), void *context);

/* Sends "ack" without blocking. Any thread may call it. */
void perf_control_ack(const struct perf_control *control);

#endif
