# Workloads for the triggers. They are built at -O2, since real exits are what must be found.
TRIGGER_BUILD := $(BUILD)/tests/triggers
TRIGGER_FLAGS := -O2 -g -D_GNU_SOURCE -pthread
TEST_PACKAGES += g++ golang-go perl python3 systemtap-sdt-dev util-linux
CI_PACKAGES += postgresql systemd
TEST_TARGETS += $(addprefix $(TRIGGER_BUILD)/,liborders.so orders loader hitter shapes family) $(BUILD)/promtool

$(TRIGGER_BUILD)/liborders.so: tests/triggers/liborders.c tests/triggers/orders.h
	@mkdir -p $(@D)
	$(call step,CC,$<) $(CC) $(TRIGGER_FLAGS) -fPIC -shared -o $@ $<

$(TRIGGER_BUILD)/orders: tests/triggers/orders.c $(TRIGGER_BUILD)/liborders.so
	$(call step,CC,$<) $(CC) $(TRIGGER_FLAGS) -fPIE -pie -o $@ $< -L$(@D) -lorders '-Wl,-rpath,$$ORIGIN'

TEST_TARGETS += $(addprefix $(TRIGGER_BUILD)/,spans goroutines)

$(TRIGGER_BUILD)/loader $(TRIGGER_BUILD)/hitter $(TRIGGER_BUILD)/spans: $(TRIGGER_BUILD)/%: tests/triggers/%.c
	@mkdir -p $(@D)
	$(call step,CC,$<) $(CC) $(TRIGGER_FLAGS) -o $@ $<

# It is not position-independent, so that exec maps it at the same address again.
$(TRIGGER_BUILD)/family: tests/triggers/family.c
	@mkdir -p $(@D)
	$(call step,CC,$<) $(CC) $(TRIGGER_FLAGS) -no-pie -o $@ $<

$(TRIGGER_BUILD)/shapes: tests/triggers/shapes.cc
	@mkdir -p $(@D)
	$(call step,CXX,$<) $(CXX) $(TRIGGER_FLAGS) -fcf-protection=none -o $@ $<

TEST_TARGETS += $(TRIGGER_BUILD)/elusive

$(TRIGGER_BUILD)/libelusive.so: tests/triggers/libelusive.c tests/triggers/libelusive.map
	@mkdir -p $(@D)
	$(call step,CC,$<) $(CC) $(TRIGGER_FLAGS) -fPIC -shared -o $@ $< -Wl,--version-script=$(word 2,$^)

# Lazy binding, and its text on pages of its own.
$(TRIGGER_BUILD)/elusive: tests/triggers/elusive.c $(TRIGGER_BUILD)/libelusive.so
	$(call step,CC,$<) $(CC) $(TRIGGER_FLAGS) -fno-builtin -o $@ $< -L$(@D) -lelusive \
		'-Wl,-rpath,$$ORIGIN,-z,lazy,-z,separate-code,--build-id'

# It is stripped, which leaves only Go's own function table.
$(TRIGGER_BUILD)/goroutines: tests/triggers/goroutines.go
	$(call step,GO,$<) CGO_ENABLED=0 GOCACHE=$(abspath $(BUILD))/go-cache go build -ldflags='-s -w' -o $@ $<

TEST_PACKAGES += curl
TEST_TARGETS += $(TRIGGER_BUILD)/event_loop $(BUILD)/nginx

# At -O1, its recursive function stays one function.
$(TRIGGER_BUILD)/event_loop: tests/triggers/event_loop.c tests/programs/blocked.h
	@mkdir -p $(@D)
	$(call step,CC,$<) $(CC) $(TRIGGER_FLAGS) -O1 -o $@ $<

# Debian 13 has split it off into a package of its own.
$(BUILD)/promtool:
	@scripts/fetch-program $@ promtool prometheus

$(BUILD)/nginx:
	@scripts/fetch-program $@ nginx

.PHONY: soak
soak: programs
	@BUILD=$(abspath $(BUILD)) tests/triggers/soak $(SOAK_MINUTES)
