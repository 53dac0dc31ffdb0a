/* Groups an account's time on the CPU under the deepest frames that most of it shares. */
#ifndef DECODE_EXPLAIN_ON_CPU_H
#define DECODE_EXPLAIN_ON_CPU_H

#include "decode/explain/account.h"

/* Appends causes to *CAUSES, as ARRAY_ADD() does. They add up to the account's RUN_NS. */
void on_cpu_add_causes(const struct decoding *decoding, const struct account *account,
		       struct cause **causes, size_t *count);

#endif
