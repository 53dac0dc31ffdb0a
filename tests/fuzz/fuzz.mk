# make fuzz   runs each tests/fuzz/NAME_fuzz.c under libFuzzer, ASan and UBSan, one after another
#             (FUZZ_SECONDS each; FUZZERS=... picks some). Findings land in $(BUILD)/fuzz.

FUZZERS ?= $(patsubst tests/fuzz/%_fuzz.c,%,$(wildcard tests/fuzz/*_fuzz.c))
FUZZ_SECONDS ?= 600
FUZZ_FOLDER := $(BUILD)/tests/fuzz
FUZZ_COMMON := $(FUZZ_FOLDER)/exercise.o $(BUILD)/libsupport.a $(BUILD)/libauxtop.a

# `make test` replays the seeds without libFuzzer.
TEST_TARGETS += $(FUZZERS:%=$(FUZZ_FOLDER)/%_replay) $(FUZZ_FOLDER)/make_seeds

$(FUZZERS:%=$(FUZZ_FOLDER)/%_replay): %_replay: %_fuzz.o $(FUZZ_FOLDER)/replay.o $(FUZZ_COMMON)
	$(call step,LINK) $(LINK) -o $@ $^ $(LIBS) -lcmocka
$(FUZZ_FOLDER)/make_seeds: %: %.o $(FUZZ_COMMON)
	$(call step,LINK) $(LINK) -o $@ $^ $(LIBS) -lcmocka
$(FUZZERS:%=$(FUZZ_FOLDER)/%_fuzzer): %_fuzzer: %_fuzz.o $(FUZZ_COMMON)
	$(call step,LINK) $(LINK) -fsanitize=fuzzer -o $@ $^ $(LIBS)

-include $(wildcard $(FUZZ_FOLDER)/*.d)

.PHONY: fuzz fuzz-run
fuzz:
	@scripts/install-packages $(LIB_PACKAGES) libcmocka-dev clang libclang-rt-dev
	@$(MAKE) $(SUBMAKE_FLAGS) BUILD=$(BUILD)/fuzz CC=clang \
		CFLAGS='-O1 -g -fsanitize=fuzzer-no-link $(SANITIZERS)' fuzz-run

JIT_SEEDER := $(BUILD)/tests/programs/jitdumper
fuzz-run: $(FUZZERS:%=$(FUZZ_FOLDER)/%_fuzzer) $(FUZZ_FOLDER)/make_seeds $(JIT_SEEDER)
	@mkdir -p $(addprefix $(BUILD)/corpus/,$(sort perf_data snapshot jitdump $(FUZZERS)))
	@cd $(BUILD)/corpus/jitdump && { ls jit-* >/dev/null 2>&1 || $(abspath $(JIT_SEEDER)); }
	@cd $(BUILD)/corpus && $(abspath $(FUZZ_FOLDER))/make_seeds
	@for name in $(FUZZERS); do \
		$(FUZZ_FOLDER)/$${name}_fuzzer -max_total_time=$(FUZZ_SECONDS) -max_len=16384 \
			-timeout=20 -malloc_limit_mb=300 -print_final_stats=1 \
			-artifact_prefix=$(BUILD)/ $(BUILD)/corpus/$$name || exit; \
	done
