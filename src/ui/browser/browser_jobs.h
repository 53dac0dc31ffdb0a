/*
 * Starts the background jobs of an open snapshot, and hands their results to the pages. browser.h
 * has the calls for the pages; these are for browser.c alone.
 */
#ifndef UI_BROWSER_BROWSER_JOBS_H
#define UI_BROWSER_BROWSER_JOBS_H

#include "ui/browser/browser.h"

/*
 * Starts, restarts or cancels the jobs that decode the whole trace. They run one at a time, so they
 * are cancelled while the page waits for a quick job. Once Why has its first result, the results
 * for the other pages are built in turn. Call it after the page has been drawn.
 */
void browser_schedule_jobs(struct browser *browser);

/* These handle the keys that change what is decoded or counted. They may show a message. */
void browser_toggle_stop(struct browser *browser);
void browser_toggle_stall(struct browser *browser);
void browser_toggle_wall_clock(struct browser *browser);
void browser_toggle_unit(struct browser *browser);

/* Cancels and releases all jobs. It does not wait for their threads. */
void browser_drop_jobs(struct browser *browser);

#endif
