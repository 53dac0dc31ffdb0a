# SPDX-License-Identifier: GPL-2.0

QEMU_PACKAGE := $(if $(filter aarch64,$(shell uname -m)),qemu-system-arm,qemu-system-x86)
# Only Debian has the guest's kernel packages.
ifneq ($(shell grep -sx ID=debian /etc/os-release),)
TEST_PACKAGES += $(QEMU_PACKAGE) binutils cpio kmod xz-utils
endif
CI_PACKAGES += gcc-aarch64-linux-gnu libc6-dev-arm64-cross qemu-system-arm

TEST_TARGETS += $(BUILD)/tests/guest/tools/cellcheck
$(BUILD)/tests/guest/tools/cellcheck: tests/guest/tools/cellcheck.c tests/guest/module/cell.h
	$(call step,CC,$<) $(CC) $(PROGRAM_FLAGS) -o $@ $<

# What the cases on executed trace run, built as a distribution would build them.
GUEST_WORKLOADS := $(BUILD)/tests/guest/workloads
ifeq ($(shell uname -m),x86_64)
TEST_TARGETS += $(addprefix $(GUEST_WORKLOADS)/,bursts obstacles pricer pricer-cet)
endif
$(GUEST_WORKLOADS)/%: tests/guest/workloads/%.cc
	$(call step,CXX,$<) $(CXX) -O2 -pthread -Wall -Wextra -o $@ $<
$(GUEST_WORKLOADS)/%: tests/guest/workloads/%.c
	$(call step,CC,$<) $(CC) -O2 -Wall -Wextra -fcf-protection=none -o $@ $<
# The kernel emulates a probed push, but runs a probed endbr64 out of line.
$(GUEST_WORKLOADS)/%-cet: tests/guest/workloads/%.c
	$(call step,CC,$<) $(CC) -O2 -Wall -Wextra -fcf-protection=full -o $@ $<

# "make test" boots these: one for each main use of trace hardware. "make test-all" adds the others.
MAIN_GUEST_CASES := test_rig_models_the_drivers test_events_are_opened_as_perf_opens_them \
	test_three_signals_after_a_wrap test_driver_faults test_tuning_by_set \
	test_the_screen_shows_saves_and_tunes_pt test_probes_and_tracepoints \
	test_recorded_trace_has_the_packets_that_perf_lists \
	test_a_slow_call_has_its_callees_and_duration
OTHER_GUEST_CASES = $(filter-out $(MAIN_GUEST_CASES), \
	$(shell grep -ho '^test_[a-z0-9_]*' tests/guest/cases/*.sh))

OTHER_GUESTS := amd64/6.12 arm64/6.1 arm64/6.12

.PHONY: cross matrix
cross:
	@sysroot=$$(tests/guest/run-guest -n -a arm64 -k 6.1 $(LIB_PACKAGES:%=-p %)) && \
	$(MAKE) $(SUBMAKE_FLAGS) BUILD=$(BUILD)/arm64 AR=aarch64-linux-gnu-ar \
		CC="aarch64-linux-gnu-gcc --sysroot=$$sysroot" all workloads

matrix: cross
	@$(MAKE) $(SUBMAKE_FLAGS) programs
	@status=0; for guest in $(OTHER_GUESTS); do \
		echo "Guest $$guest"; \
		BUILD=$(BUILD) GUEST_ARCH=$${guest%/*} GUEST_KERNEL=$${guest#*/} \
			tests/run tests/guest || status=1; \
	done; exit $$status
