# The workload for `auxtop explain`. It is built as distributions build programs: at -O2, and
# without frame pointers. It has no tail calls, so that the tests can expect every caller.
TEST_TARGETS += $(BUILD)/tests/explain/stalls

$(BUILD)/tests/explain/stalls: tests/explain/stalls.c
	$(call step,CC,$<) $(CC) -O2 -g -fomit-frame-pointer -fno-optimize-sibling-calls \
		-D_GNU_SOURCE -pthread -Wall -Wextra -o $@ $<
