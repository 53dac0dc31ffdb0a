/* Finds the stalls of a snapshot, and puts the account of each together. */
#include "decode/explain/explanation.h"

#include <stdlib.h>

#include "base/memory.h"
#include "base/text.h"

struct explanation *explanation_build(struct decoding *decoding,
				      const struct explain_request *request, struct error *err)
{
	(void)decoding;
	(void)request;
	error_set(err, "this build cannot explain stalls");
	return NULL;
}

void explanation_free(struct explanation *explanation)
{
	free(explanation);
}

struct wait_text stall_cause_text(const struct stall *stall)
{
	const struct cause *first = stall->causes;
	struct wait_text line;

	text_copy(line.text, sizeof(line.text), cause_kind_name(first->kind));
	if (first->function)
		text_append(line.text, sizeof(line.text), " in %s",
			    function_label(first->function));
	return line;
}
