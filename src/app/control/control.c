/* Encodes and decodes control messages, and implements the client side of the socket. */
#include "app/control/control.h"

#include <errno.h>
#include <fcntl.h>
#include <inttypes.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/socket.h>
#include <sys/stat.h>
#include <unistd.h>
#include <xxhash.h>

#include "base/bytes.h"
#include "base/file.h"
#include "base/memory.h"
#include "base/text.h"
#include "capture/system/proc.h"
#include "store/ring/trust.h"

#define MAX_ANSWER_BYTES (64 * MIB)
#define SPARE_CONNECT_S 2

static const struct {
	const char *name;
	enum request_kind kind;
} commands[] = {
	{ "snap", REQUEST_SNAPSHOT },
	{ "status", REQUEST_STATUS },
	{ "set", REQUEST_TUNE },
	{ "pause", REQUEST_PAUSE },
	{ "resume", REQUEST_RESUME },
	{ "stop", REQUEST_STOP },
	{ "watch", REQUEST_WATCH },
	{ "trigger", REQUEST_ADD_TRIGGER },
	{ "untrigger", REQUEST_REMOVE_TRIGGER },
	{ "functions", REQUEST_FUNCTIONS },
};

struct sockaddr_un control_address(int folder_fd)
{
	struct sockaddr_un address = { .sun_family = AF_UNIX };

	text_format(address.sun_path, sizeof(address.sun_path), "/proc/self/fd/%d/" CONTROL_SOCKET,
		    folder_fd);
	return address;
}

struct sockaddr_un control_spare_address(const char *path)
{
	struct sockaddr_un address = { .sun_family = AF_UNIX };
	char *whole = file_absolute_path(path);
	uint64_t hash = XXH3_64bits(whole, strlen(whole)); /* the path itself may not fit */
	struct stat mounts = { 0 };

	free(whole);
	/* Containers may share abstract addresses, while a path means another folder in each. */
	(void)stat("/proc/self/ns/mnt", &mounts);
	text_format(address.sun_path + 1, sizeof(address.sun_path) - 1,
		    "auxtop/%" PRIx64 "/%016" PRIx64, (uint64_t)mounts.st_ino, hash);
	return address;
}

static const char *text_of(const json_t *value)
{
	return json_is_string(value) ? json_string_value(value) : "";
}

/* A field of the wrong type is an error. It must not be treated as absent. */
static bool check_fields(const json_t *json, struct error *err)
{
	const json_t *whole = json_object_get(json, "whole"), *wait = json_object_get(json, "wait");
	const json_t *settings = json_object_get(json, "settings"),
		     *text = json_object_get(json, "text");

	if ((whole && !json_is_boolean(whole)) || (wait && !json_is_boolean(wait)))
		return fail_usage(err, "'whole' and 'wait' are true or false");
	if (settings && !json_is_array(settings))
		return fail_usage(err, "'settings' is a list, such as [\"buffer=8M\"]");
	if (text && (!json_is_string(text) || json_string_length(text) >= LONGEST_TRIGGER))
		return fail_usage(err, "'text' is a string of at most %d bytes",
				  LONGEST_TRIGGER - 1);
	return true;
}

static bool read_request(const json_t *json, struct request *request, struct error *err)
{
	const json_t *settings = json_object_get(json, "settings");
	size_t i = 0;

	while (i < COUNT_OF(commands) &&
	       strcmp(commands[i].name, text_of(json_object_get(json, "command"))) != 0)
		i++;
	if (i == COUNT_OF(commands)) {
		error_set_usage(err, "the message is not a valid request");
		return fail_remedy(err, "send one line such as {\"command\":\"status\"}");
	}
	if (!check_fields(json, err))
		return false;
	*request = (struct request){
		commands[i].kind,
		"command",
		.whole = json_is_true(json_object_get(json, "whole")),
		.no_wait = json_is_false(json_object_get(json, "wait")),
		.interval_ns = (uint64_t)json_integer_value(json_object_get(json, "interval_ns")),
		.after = (uint64_t)json_integer_value(json_object_get(json, "after")),
	};
	if (json_is_true(json_object_get(json, "by_key")))
		text_copy(request->trigger, sizeof(request->trigger), "key");
	text_copy(request->text, sizeof(request->text), text_of(json_object_get(json, "text")));
	for (i = 0; i < json_array_size(settings); i++)
		if (!tuning_parse(text_of(json_array_get(settings, i)), &request->tuning, err))
			return false;
	return true;
}

bool control_read_request(const char *line, struct request *request, struct error *err)
{
	json_t *json = json_loads(line, 0, NULL);
	bool good = read_request(json, request, err);

	json_decref(json);
	return good;
}

static json_t *write_settings(const struct tuning *tuning)
{
	const struct {
		const char *name;
		uint64_t value;
	} numbers[] = { { "buffer", tuning->buffer_size },
			{ "snapshot", tuning->snapshot_size },
			{ "sample", tuning->sample_size },
			{ "rate", tuning->frequency } };
	json_t *settings = json_array();

	for (size_t i = 0; i < COUNT_OF(numbers); i++)
		if (numbers[i].value)
			json_array_append_new(settings, json_sprintf("%s=%" PRIu64, numbers[i].name,
								     numbers[i].value));
	if (tuning->has_mode)
		json_array_append_new(settings, json_sprintf("mode=%s", mode_name(tuning->mode)));
	return settings;
}

json_t *control_write_request(const struct request *request)
{
	size_t i = 0;

	while (commands[i].kind != request->kind)
		i++;
	return json_pack("{sssbsbsbsosososo}", "command", commands[i].name, "whole", request->whole,
			 "wait", !request->no_wait, "by_key", !strcmp(request->trigger, "key"),
			 "settings", write_settings(&request->tuning), "text",
			 json_text(request->text), "interval_ns", json_count(request->interval_ns),
			 "after", json_count(request->after));
}

/* Takes ownership of JSON. */
static char *to_line(json_t *json)
{
	char *text = json_dumps(json, JSON_COMPACT | JSON_ENSURE_ASCII | JSON_REAL_PRECISION(6));
	char *line = must_format("%s\n", text ? text : "");

	free(text);
	json_decref(json);
	return line;
}

char *control_write_answer(json_t *result, const struct error *err)
{
	if (result)
		return to_line(json_pack("{sbso}", "ok", true, "result", result));
	return to_line(json_pack("{sbsoso}", "ok", false, "cause", json_text(err->cause), "remedy",
				 json_text(err->remedy)));
}

/* Returns -1, with errno set, on failure. */
static int connect_at(struct sockaddr_un address, int timeout_s)
{
	int fd = socket(AF_UNIX, SOCK_STREAM | SOCK_CLOEXEC, 0), errnum;
	struct timeval timeout = { .tv_sec = timeout_s };

	if (fd >= 0 && setsockopt(fd, SOL_SOCKET, SO_SNDTIMEO, &timeout, sizeof(timeout)) == 0 &&
	    connect(fd, (struct sockaddr *)&address, sizeof(address)) == 0)
		return fd;
	errnum = errno;
	file_close(&fd);
	errno = errnum;
	return -1;
}

/* On failure, the pid is 0 and the user is nobody's. */
static struct ucred peer_of(int fd)
{
	struct ucred peer = { .uid = (uid_t)-1 };

	getsockopt(fd, SOL_SOCKET, SO_PEERCRED, &peer, &(socklen_t){ sizeof(peer) });
	return peer;
}

/* Any user can listen at an abstract address, so the listener's user must be checked. */
static int connect_to_spare(const char *ring)
{
	int fd = connect_at(control_spare_address(ring), SPARE_CONNECT_S);
	uid_t user = peer_of(fd).uid;

	if (user && !trust_user(user))
		file_close(&fd);
	return fd;
}

static int connect_to(const char *ring, int timeout_s, struct error *err)
{
	int folder = open(ring, O_PATH | O_DIRECTORY | O_CLOEXEC);
	int fd = folder < 0 ? -1 : connect_at(control_address(folder), timeout_s);
	int errnum = errno;

	file_close(&folder);
	if (fd < 0 && (errnum == ENOENT || errnum == ECONNREFUSED))
		fd = connect_to_spare(ring);
	if (fd >= 0) {
		setsockopt(fd, SOL_SOCKET, SO_RCVTIMEO, &(struct timeval){ .tv_sec = timeout_s },
			   sizeof(struct timeval));
		return fd;
	}
	if (errnum == ENOENT || errnum == ECONNREFUSED) {
		error_set(err, "no recording is running on the ring %s", ring);
		error_set_remedy(err, "give the folder of its -o option, or run 'auxtop record'");
		err->errnum = ENOENT;
	} else {
		error_set_errno(err, errnum, "cannot reach the recording on the ring %s", ring);
	}
	return fd;
}

static json_t *exchange(int fd, const char *line)
{
	struct bytes answer = { 0 };
	char block[4096];
	json_t *json;
	ssize_t got;

	send(fd, line, strlen(line), MSG_NOSIGNAL);
	while (answer.size < MAX_ANSWER_BYTES && (got = read(fd, block, sizeof(block))) != 0) {
		if (got < 0 && errno != EINTR)
			break;
		bytes_add(&answer, block, got > 0 ? (size_t)got : 0);
	}
	json = answer.size ? json_loadb((const char *)answer.data, answer.size, 0, NULL) : NULL;
	bytes_free(&answer);
	return json;
}

static void tell_if_suspended(int fd)
{
	struct ucred peer = peer_of(fd);

	if (peer.pid && proc_state(peer.pid) == 'T')
		(void)fprintf(stderr,
			      "auxtop: waiting for the recording, which is suspended; resume it "
			      "with 'fg' or 'kill -CONT %d'\n",
			      peer.pid);
}

/* Takes ownership of FD, which is negative if ERR already says why there is no connection. */
static json_t *ask(int fd, const char *ring, json_t *request, int timeout_s, struct error *err)
{
	char *line = to_line(request);
	json_t *answer = fd < 0 ? NULL : exchange(fd, line);
	json_t *result = json_incref(json_object_get(answer, "result"));

	if (fd >= 0 && !answer && timeout_s && errno == EAGAIN) {
		error_set(err, "the recording on the ring %s does not answer", ring);
		error_set_remedy(err, "check whether its process is stopped");
		err->errnum = EAGAIN;
	} else if (fd >= 0 && !answer) {
		error_set(err, "the recording on the ring %s hung up without an answer", ring);
		error_set_remedy(err,
				 "check its log; it may have ended, or belong to another user");
	} else if (answer && !result) {
		error_set(err, "%s", text_of(json_object_get(answer, "cause")));
		error_set_remedy(err, "%s", text_of(json_object_get(answer, "remedy")));
	}
	json_decref(answer);
	file_close(&fd);
	free(line);
	return result;
}

json_t *control_ask_within(const char *ring, json_t *request, int timeout_s, struct error *err)
{
	return ask(connect_to(ring, timeout_s, err), ring, request, timeout_s, err);
}

json_t *control_ask(const char *ring, json_t *request, struct error *err)
{
	int fd = connect_to(ring, 0, err);

	tell_if_suspended(fd);
	return ask(fd, ring, request, 0, err);
}
