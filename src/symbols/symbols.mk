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

# liblzma unpacks .gnu_debugdata.
LIB_PACKAGES += liblzma-dev
LIBS += -llzma

# DEBUGINFOD=0 leaves --debuginfod out. Only the header is needed; the library is loaded on request.
ifndef DEBUGINFOD
DEBUGINFOD := $(shell $(CC) $(CPPFLAGS) -E -include elfutils/debuginfod.h -x c /dev/null \
	>/dev/null 2>&1 && echo 1)
endif

BUILD_PACKAGES += libdebuginfod-dev

ifeq ($(DEBUGINFOD),1)
DEFINES += -DHAVE_DEBUGINFOD
LIBS += -ldl
endif
