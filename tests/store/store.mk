# This test stands between the store and the system calls that change the disk.
WRAPPED_CALLS := write pwrite fsync renameat unlinkat mkdirat
$(BUILD)/tests/unit/store_fault_test: private LIBS += $(WRAPPED_CALLS:%=-Wl,--wrap=%)
