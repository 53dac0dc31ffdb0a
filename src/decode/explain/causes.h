/* Turns an account into causes, each with its culprits. */
#ifndef DECODE_EXPLAIN_CAUSES_H
#define DECODE_EXPLAIN_CAUSES_H

#include "decode/explain/account.h"

/* Returns the causes, longest first. They add up to the account's time. */
struct cause *account_causes(const struct decoding *decoding, const struct account *account,
			     size_t *count);
void account_causes_free(struct cause *causes, size_t count);

#endif
