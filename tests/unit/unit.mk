# This test stands between the store and the system calls that change the disk.
WRAPPED_CALLS := write pwrite fsync renameat unlinkat mkdirat
$(BUILD)/tests/unit/store_fault_test: private LIBS += $(WRAPPED_CALLS:%=-Wl,--wrap=%)

# This test keeps time by its model of a writer.
$(BUILD)/tests/unit/copier_test: private LIBS += -Wl,--wrap=clock_monotonic_ns,--wrap=clock_ticks

# This test keeps time by the timestamps of the trace that it replays.
$(BUILD)/tests/unit/gauge_test: private LIBS += -Wl,--wrap=clock_ticks
