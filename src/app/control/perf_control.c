/* Reads the commands of perf's --control protocol, and acknowledges them. */
#include "app/control/perf_control.h"

#include <errno.h>
#include <fcntl.h>
#include <limits.h>
#include <poll.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

#include "base/file.h"
#include "base/memory.h"
#include "base/text.h"

/*
 * With O_RDWR, opening a FIFO does not block, and reads see no EOF when the peer closes it. See
 * fifo(7).
 */
static bool open_end(bool is_fifo, const char *name, int *fd, struct error *err)
{
	struct stat status;
	uint64_t number;

	if (!is_fifo) {
		if (!parse_count(name, 0, INT_MAX, &number, err))
			return false;
		*fd = fcntl((int)number, F_DUPFD_CLOEXEC, 0);
		if (*fd >= 0)
			return true;
		error_set(err, "descriptor %s is not open", name);
		return fail_remedy(err, "open it before auxtop starts: exec %s<>FIFO", name);
	}
	if (stat(name, &status) != 0 || !S_ISFIFO(status.st_mode)) {
		error_set(err, "%s is not a FIFO", name);
		return fail_remedy(err, "make it with mkfifo");
	}
	*fd = open(name, O_RDWR | O_NONBLOCK | O_CLOEXEC);
	return *fd >= 0 || fail_errno(err, errno, "cannot open %s", name);
}

bool perf_control_open(struct perf_control *control, const char *spec, struct error *err)
{
	bool is_fifo = text_starts(spec, "fifo:"), good;
	char *copy, *acks;

	if (!is_fifo && !text_starts(spec, "fd:")) {
		error_set_usage(err, "--control: '%s' is neither fifo: nor fd:", spec);
		return fail_remedy(err, "write fifo:COMMANDS[,ACKS] or fd:COMMANDS[,ACKS]");
	}
	acks = copy = must_strdup(strchr(spec, ':') + 1);
	good = open_end(is_fifo, strsep(&acks, ","), &control->commands, err) &&
	       (!acks || !*acks || open_end(is_fifo, acks, &control->acks, err));
	free(copy);
	if (!good)
		error_prefix(err, "--control");
	return good;
}

void perf_control_close(struct perf_control *control)
{
	file_close(&control->commands);
	file_close(&control->acks);
}

void perf_control_ack(const struct perf_control *control)
{
	/* perf's evlist__ctlfd_ack() also sends the NUL, and clients expect five bytes. */
	static const char ack[] = "ack\n";
	struct pollfd fd = { .fd = control->acks, .events = POLLOUT };

	if (fd.fd >= 0 && poll(&fd, 1, 0) > 0)
		file_write_all(fd.fd, ack, sizeof(ack));
}

static void run_command(struct perf_control *control, struct log *log,
			void (*submit)(void *context, const struct request *request), void *context)
{
	static const struct {
		const char *word;
		enum request_kind kind;
	} commands[] = { { "enable", REQUEST_RESUME },
			 { "disable", REQUEST_PAUSE },
			 { "snapshot", REQUEST_SNAPSHOT },
			 { "stop", REQUEST_STOP } };
	const char *word = control->word;

	control->word[control->size] = '\0';
	control->word[strcspn(word, " \r")] = '\0';
	control->size = 0;
	/* Acknowledge these two here, because no reply is sent for them later. */
	if (!strcmp(word, "ping") || !strcmp(word, "stop"))
		perf_control_ack(control);
	for (size_t i = 0; i < COUNT_OF(commands); i++) {
		if (strcmp(word, commands[i].word) == 0) {
			submit(context, &(struct request){ commands[i].kind, "command",
							   .ticket = PERF_CONTROL_TICKET });
			return;
		}
	}
	if (*word && strcmp(word, "ping") != 0)
		log_add(log, LOG_WARNING,
			"--control: '%s' is not enable, disable, snapshot, stop or ping", word);
}

void perf_control_read(struct perf_control *control, struct log *log,
		       void (*submit)(void *context, const struct request *request), void *context)
{
	char block[256];
	ssize_t got = read(control->commands, block, sizeof(block));

	for (ssize_t i = 0; i < got; i++) {
		if (block[i] == '\n' || block[i] == '\0')
			run_command(control, log, submit, context);
		else if (control->size + 1 < sizeof(control->word))
			control->word[control->size++] = block[i];
	}
	/* Each command is a single write, and perf also accepts it without a newline. */
	if (control->size && got < (ssize_t)sizeof(block))
		run_command(control, log, submit, context);
	if (got == 0 || (got < 0 && errno != EAGAIN && errno != EINTR))
		file_close(&control->commands);
}
