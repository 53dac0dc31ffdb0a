# make             build $(BUILD)/auxtop; installs nothing
# make run         install missing packages, build, open the live screen (ARGS=...)
# make demo        the live screen on emulated Intel PT, in a QEMU guest
# make test        install missing packages, build, run the main tests (TESTS=... picks others)
# make test-all    the same, and then the rest of the guest cases
# make install     install under $(DESTDIR)$(PREFIX); dist/dist.mk lists the folders
# make uninstall   remove that again
# make dist, deb   a source tarball, or a Debian package, in $(BUILD)
# make programs    build auxtop and everything that tests/run needs
# make sanitize    the unit and end-to-end tests under ASan and UBSan
# make races       the tests that start threads, under ThreadSanitizer
# make installs    install from the package, the tarball and a clone, and use each
# make clean-root  the README's two commands in a new Debian root; not in CI
# make debian13    the unit and decoding tests in a Debian 13 root (TESTS=... picks others)
# make cross       auxtop and the workloads for the arm64 guest, in $(BUILD)/arm64
# make matrix      the guest cases that ask for other kernels and architectures
# make bench       the benchmarks (BENCHES=... picks some)
# make fuzz, soak  the long checks that CI leaves out
# make picture     redraw the live screen in the README, from a run in the guest
# make lint        format, clang-tidy, shellcheck, man pages, includes (FILES=... picks some)
# make format      reformat the C files (FILES=... picks some)
#
# CC, CPPFLAGS, CFLAGS and LDFLAGS are honoured. BUILD=dir keeps a second build
# apart, and WERROR=1 turns warnings in src/ into errors. LIBIPT=0, OPENCSD=0,
# CAPSTONE=0 and DEBUGINFOD=0 leave a library out. A change of any of these builds
# all again, so give "make install" the same ones as "make".

VERSION := 0.1.0
BUILD ?= build
CFLAGS ?= -O2 -g
JOBS ?= $(shell nproc)
# A guest keeps one core busy. The other tests often wait, and "make test" has mostly those.
MAIN_TEST_JOBS := $(or $(TEST_JOBS),3)
export TEST_JOBS ?= 2

.DEFAULT_GOAL := all
.DELETE_ON_ERROR:
MAKEFLAGS += --no-builtin-rules --no-print-directory

# ---- What a folder's own *.mk file may extend with += ----

# Preprocessor flags and libraries, for auxtop and the unit tests.
DEFINES := -D_GNU_SOURCE -DNCURSES_WIDECHAR=1 -DAUXTOP_VERSION='"$(VERSION)"'
LIBS := -lncursesw -ltinfo -lzstd -ldw -lelf -ljansson -lxxhash -liberty -ltraceevent \
	-lseccomp -lm
# Sources to leave out of this build.
EXCLUDED_SOURCES :=
# Further files to build before the tests run.
TEST_TARGETS :=
# Debian packages. LIB_PACKAGES also fill the sysroot of a cross build.
LIB_PACKAGES := libc6-dev libncurses-dev libzstd-dev libelf-dev libdw-dev libjansson-dev \
	libxxhash-dev libiberty-dev libtraceevent-dev libseccomp-dev
BUILD_PACKAGES := gcc
TEST_PACKAGES := libcmocka-dev jq linux-perf procps tmux zstd
LINT_PACKAGES := clang-format clang-tidy mandoc shellcheck
CI_PACKAGES :=

-include $(wildcard src/*/*.mk tests/*/*.mk bench/*.mk)

# ---- Building ----

SOURCES := $(filter-out $(EXCLUDED_SOURCES),$(wildcard src/*/*.c src/*/*/*.c))
OBJECTS := $(SOURCES:%.c=$(BUILD)/%.o)
SUPPORT_OBJECTS := $(patsubst %.c,$(BUILD)/%.o,$(wildcard tests/support/*.c))
UNIT_TESTS := $(patsubst %.c,$(BUILD)/%,$(wildcard tests/unit/*_test.c))
PROGRAMS := $(patsubst %.c,$(BUILD)/%,$(wildcard tests/programs/*.c))
AUXTOP := $(BUILD)/auxtop

LANGUAGE = -std=c11 -pthread -Isrc $(DEFINES) $(CPPFLAGS)
SOURCE_FLAGS = $(LANGUAGE) -Wall -Wextra -Wconversion
TEST_FLAGS = $(LANGUAGE) -Itests -Wall -Wextra
# Workloads keep their frames and get no sanitizer, whatever CFLAGS says.
PROGRAM_FLAGS = -std=c11 -D_GNU_SOURCE -O1 -g -fno-omit-frame-pointer -pthread -Wall -Wextra
LINK = $(CC) -pthread $(CFLAGS) $(LDFLAGS) -Wl,--as-needed

# Prints a short line for a step; V=1 shows whole commands instead.
step = $(if $(V),,@printf '  %-6s %s\n' $1 $(or $2,$@);) mkdir -p $(@D);
# Rewrites the target only if the text differs, so that its date means a change.
remember = @mkdir -p $(@D); text='$(subst ','\'',$1)'; \
	[ "$$text" = "$$(cat $@ 2>/dev/null)" ] || printf '%s\n' "$$text" >$@

.PHONY: all workloads programs clean FORCE
all: $(AUXTOP)
workloads: $(PROGRAMS)
programs: all workloads $(UNIT_TESTS) $(TEST_TARGETS)

$(BUILD)/flags: FORCE
	$(call remember,$(SOURCE_FLAGS) $(LINK) $(LIBS) $(WERROR))
$(BUILD)/members: FORCE
	$(call remember,$(OBJECTS) $(SUPPORT_OBJECTS))

$(BUILD)/src/%.o: src/%.c $(BUILD)/flags
	$(call step,CC,$<) $(CC) $(SOURCE_FLAGS) $(if $(WERROR),-Werror) $(CFLAGS) -MMD -MP -c -o $@ $<
$(BUILD)/tests/%.o: tests/%.c $(BUILD)/flags
	$(call step,CC,$<) $(CC) $(TEST_FLAGS) $(CFLAGS) -MMD -MP -c -o $@ $<

$(BUILD)/libauxtop.a: $(OBJECTS)
$(BUILD)/libsupport.a: $(SUPPORT_OBJECTS)
$(BUILD)/libauxtop.a $(BUILD)/libsupport.a: $(BUILD)/members
	$(call step,AR) rm -f $@; $(AR) qcs $@ $(filter %.o,$^)

$(BUILD)/auxtop: $(BUILD)/src/main.o $(BUILD)/libauxtop.a
	$(call step,LINK) $(LINK) -o $@ $^ $(LIBS)
$(UNIT_TESTS): %: %.o $(BUILD)/libsupport.a $(BUILD)/libauxtop.a
	$(call step,LINK) $(LINK) -o $@ $^ $(LIBS) -lcmocka
$(PROGRAMS): $(BUILD)/%: %.c
	$(call step,CC,$<) $(CC) $(PROGRAM_FLAGS) -MMD -MP -o $@ $<

-include $(wildcard $(OBJECTS:.o=.d) $(SUPPORT_OBJECTS:.o=.d) $(UNIT_TESTS:=.d) $(PROGRAMS:=.d) \
	$(BUILD)/src/main.d)

clean:
	rm -rf $(BUILD)

# ---- Running and testing ----
# Each starts a new make after installing, which then sees the new libraries.

SUBMAKE_FLAGS = $(if $(filter -j%,$(MAKEFLAGS)),,-j$(JOBS))
SANITIZERS := -fsanitize=address,undefined -fno-sanitize-recover=all -fno-omit-frame-pointer
# With gcc's shared runtimes UBSan ignores log_path, by which tests/run finds reports.
SANITIZER_RUNTIME := $(if $(findstring clang,$(CC)),,-static-libasan -static-libubsan)

# gcc warns that it cannot follow fences. Ours pair with the kernel, not with a thread.
THREAD_SANITIZER := -fsanitize=thread $(if $(findstring clang,$(CC)),,-Wno-tsan)
THREADED_TESTS := tests/unit/store_compressor_test.c tests/unit/store_buildid_cache_test.c \
	$(patsubst %,tests/e2e/%.sh,flow browse live record report terminal triggers unattended)
# These decode or time much, which is slow under ThreadSanitizer, on threads that others start too.
BULKY_TESTS := 'test_a_long_trace_*' 'test_every_capture_*' 'test_eviction_and_damage_*' \
	'test_pt_flow_*' 'test_bts_*' 'test_filters_and_*' 'test_no_stack_*' 'test_spe_records_*' \
	'test_five_slow_calls_*'

.PHONY: run demo test test-all sanitize races picture build-packages test-packages ci-packages
build-packages:
	@scripts/install-packages $(BUILD_PACKAGES) $(LIB_PACKAGES)
test-packages:
	@scripts/install-packages $(sort $(BUILD_PACKAGES) $(LIB_PACKAGES) $(TEST_PACKAGES))
ci-packages:
	@scripts/install-packages $(sort $(BUILD_PACKAGES) $(LIB_PACKAGES) $(TEST_PACKAGES) \
		$(LINT_PACKAGES) $(CI_PACKAGES))

run: build-packages
	@$(MAKE) $(SUBMAKE_FLAGS) all
	@scripts/run-live $(BUILD)/auxtop $(ARGS)

demo: test-packages
	@$(MAKE) $(SUBMAKE_FLAGS) all
	@BUILD=$(abspath $(BUILD)) scripts/demo $(BUILD)/demo

test: test-packages
	@$(MAKE) $(SUBMAKE_FLAGS) programs
	@BUILD=$(BUILD) tests/run -j $(MAIN_TEST_JOBS) $(or $(TESTS),$(OTHER_GUEST_CASES:%=-x %))

test-all: test
	@BUILD=$(BUILD) tests/run $(MAIN_GUEST_CASES:%=-x %) tests/guest

sanitize:
	@$(MAKE) $(SUBMAKE_FLAGS) BUILD=$(BUILD)/sanitize CFLAGS='-O1 -g1 $(SANITIZERS)' \
		LDFLAGS='$(SANITIZER_RUNTIME)' programs
	@BUILD=$(BUILD)/sanitize tests/run $(or $(TESTS),tests/unit tests/e2e)

races:
	@$(MAKE) $(SUBMAKE_FLAGS) BUILD=$(BUILD)/races CFLAGS='-O0 -g1 $(THREAD_SANITIZER)' programs
	@BUILD=$(BUILD)/races tests/run $(or $(TESTS),$(BULKY_TESTS:%=-x %) $(THREADED_TESTS))

picture: test-packages
	@$(MAKE) $(SUBMAKE_FLAGS) all
	@BUILD=$(abspath $(BUILD)) scripts/draw-readme

include dist/dist.mk scripts/lint.mk
