# CAPSTONE=0 leaves disassembly out; by default it is built if the header is there.
ifndef CAPSTONE
CAPSTONE := $(shell $(CC) $(CPPFLAGS) -E -include capstone/capstone.h -x c /dev/null \
	>/dev/null 2>&1 && echo 1)
endif

LIB_PACKAGES += libcapstone-dev

ifeq ($(CAPSTONE),1)
DEFINES += -DHAVE_CAPSTONE
LIBS += -lcapstone
endif
