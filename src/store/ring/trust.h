/* Whose files we may write through, and whose our own are: ours, or those of who ran sudo. */
#ifndef STORE_RING_TRUST_H
#define STORE_RING_TRUST_H

#include <stdbool.h>
#include <sys/types.h>

#include "base/error.h"

bool trust_user(uid_t user);

/* Under sudo, gives the open file to the user who ran it, if the file system has owners. */
void trust_hand_over(int fd);

/*
 * Where PATH leads once the links at its end are followed; the caller frees it. Fails at a link of
 * another user's, which could lead root to write anywhere.
 */
char *trust_follow_links(const char *path, struct error *err);

#endif
