# This test wraps the system calls with which the store changes the disk.
WRAPPED_CALLS := write pwrite fsync renameat unlinkat mkdirat
$(BUILD)/tests/unit/store_fault_test: private LIBS += $(WRAPPED_CALLS:%=-Wl,--wrap=%)

# This test takes its clock from its model of the hardware.
$(BUILD)/tests/unit/copier_test: private LIBS += -Wl,--wrap=clock_monotonic_ns,--wrap=clock_ticks

# This test takes its clock from the timestamps of the trace that it replays.
$(BUILD)/tests/unit/gauge_test: private LIBS += -Wl,--wrap=clock_ticks
