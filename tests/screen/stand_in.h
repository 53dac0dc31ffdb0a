/* A fake recorder and ring for screen tests. They change only in response to requests. */
#ifndef SCREEN_STAND_IN_H
#define SCREEN_STAND_IN_H

#include <stdio.h>

#include "ui/live/feed.h"

/* 2025-03-09 12:28:26 UTC */
#define START_WALL_NS (UINT64_C(1741523306) * NS_PER_S)

/* Sets the title, clears the screen, reverses the text, and is not UTF-8. */
#define HOSTILE_TEXT "\033]0;owned\a\033[2J\xe2\x80\xae\xe2\x80\xac\x9b\xff"

struct stand_in {
	struct status status;
	struct log_line *lines;
	size_t line_count;
	int log_fd;
	uint32_t last_trigger;
	FILE *requests; /* logs each request, and each watch and unwatch */
};

/* SCENE is pt, many, sampled, hostile, trouble, triggers or empty. Returns false for others. */
bool scene_set(struct stand_in *stand_in, const char *scene);

struct feed stand_in_feed(struct stand_in *stand_in);
void stand_in_log(struct stand_in *stand_in, enum log_kind kind, const char *text);
struct trigger_status *stand_in_add_trigger(struct stand_in *stand_in, const char *text,
					    const char *method);
void stand_in_free(struct stand_in *stand_in);

/* These fill the fake ring. Reading that ring blocks while a file named "slow-disk" exists. */
uint64_t stand_in_save(const char *trigger, const char *detail, uint64_t bytes, struct tally lost);
void stand_in_mark(uint64_t id, bool pinned, const char *note, const char *damage);

/* Feeds COUNT random keys, clicks and resizes to a screen. Returns the exit status. */
int live_random(struct stand_in *stand_in, const struct screen_settings *settings, unsigned seed,
		int count);

/* The same for the browser, on the file PATH compared with BASELINE. */
int browse_random(const char *path, const char *baseline, unsigned seed, int count);

#endif
