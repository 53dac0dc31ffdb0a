# A program to single-step, and the encoder that makes trace of its run.
DECODE_TESTS := $(BUILD)/tests/decode
SUBJECT_FLAGS := -O2 -g -pthread -Wall -Wextra
ARM_CXX := $(shell command -v aarch64-linux-gnu-g++)

ifeq ($(LIBIPT)$(shell uname -m),1x86_64)
TEST_TARGETS += $(DECODE_TESTS)/encode $(DECODE_TESTS)/stepper $(DECODE_TESTS)/host/subject \
	$(DECODE_TESTS)/patched_kernel $(DECODE_TESTS)/compare_pt \
	$(if $(ARM_CXX),$(DECODE_TESTS)/arm64/subject)
else
EXCLUDED_SOURCES += tests/decode/encode_intel.c tests/decode/stepper.c tests/decode/compare_pt.c
endif
TEST_PACKAGES += g++ libcapstone-dev nodejs
ARM_SUBJECT_PACKAGES := g++-aarch64-linux-gnu qemu-user
CI_PACKAGES += $(ARM_SUBJECT_PACKAGES)

ENCODE_OBJECTS := $(patsubst %.c,$(BUILD)/%.o,$(wildcard tests/decode/encode*.c))
$(DECODE_TESTS)/encode: $(ENCODE_OBJECTS) $(BUILD)/libsupport.a $(BUILD)/libauxtop.a
	$(call step,LINK) $(LINK) -o $@ $^ $(LIBS) -lcmocka -lcapstone
$(DECODE_TESTS)/patched_kernel $(DECODE_TESTS)/compare_pt: %: %.o $(BUILD)/libsupport.a \
		$(BUILD)/libauxtop.a
	$(call step,LINK) $(LINK) -o $@ $^ $(LIBS) -lcmocka
$(DECODE_TESTS)/stepper: tests/decode/stepper.c
	$(call step,CC,$<) $(CC) $(PROGRAM_FLAGS) -o $@ $<

$(DECODE_TESTS)/%/subject: tests/decode/subject.cc tests/decode/library.c
	$(call step,CXX) cxx=$(if $(filter arm64,$*),$(ARM_CXX),g++); \
	$$cxx $(SUBJECT_FLAGS) -shared -fPIC -x c -o $(@D)/libsubject.so tests/decode/library.c && \
	$$cxx $(SUBJECT_FLAGS) -o $@ $< -L$(@D) -lsubject '-Wl,-rpath,$$ORIGIN' \
		$(if $(filter arm64,$*),-static-libstdc++ -static-libgcc)

-include $(wildcard $(DECODE_TESTS)/*.d)

# The decoders' fuzzer starts from nothing.
fuzz-run: $(BUILD)/corpus/trace
$(BUILD)/corpus/trace:
	@mkdir -p $@

# For tests/e2e/names.sh. The debuginfod package starts no server.
TEST_PACKAGES += debuginfod golang-go iproute2 xz-utils
