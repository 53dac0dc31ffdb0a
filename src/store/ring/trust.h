/* Decides whose files may be trusted: those of this user, and of the user who ran sudo. */
#ifndef STORE_RING_TRUST_H
#define STORE_RING_TRUST_H

#include <stdbool.h>
#include <sys/types.h>

#include "base/error.h"

bool trust_user(uid_t user);

/* Under sudo, gives the open file to the user who ran it, if the file system has owners. */
void trust_hand_over(int fd);

/*
 * Follows the symbolic links at the end of PATH, and returns the target, which the caller frees.
 * Fails at a link that another user owns, because it could make root write anywhere.
 */
char *trust_follow_links(const char *path, struct error *err);

#endif
