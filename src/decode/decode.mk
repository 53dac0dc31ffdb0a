# LIBIPT=0 and OPENCSD=0 leave a decoder out; by default each is built if its header is there.
has_header = $(shell $(CC) $(CPPFLAGS) -E -include $1 -x c /dev/null >/dev/null 2>&1 && echo 1)
ifndef LIBIPT
LIBIPT := $(call has_header,intel-pt.h)
endif
ifndef OPENCSD
OPENCSD := $(call has_header,opencsd/c_api/opencsd_c_api.h)
endif

LIB_PACKAGES += libopencsd-dev
# Debian has libipt for x86 only, so it is no part of the cross build.
BUILD_PACKAGES += $(if $(filter x86_64,$(shell uname -m)),libipt-dev)

ifeq ($(LIBIPT),1)
DEFINES += -DHAVE_LIBIPT
LIBS += -lipt
else
EXCLUDED_SOURCES += $(wildcard src/decode/formats/intel_pt*.c)
endif

ifeq ($(OPENCSD),1)
DEFINES += -DHAVE_OPENCSD
LIBS += -lopencsd_c_api -lopencsd
else
EXCLUDED_SOURCES += $(wildcard src/decode/formats/cs_etm*.c)
endif
