# Writes the scripted snapshots that the browser's tests open.
SCRIPTED_OBJECTS := $(patsubst %.c,$(BUILD)/%.o,$(wildcard tests/browser/*.c))
TEST_TARGETS += $(BUILD)/tests/browser/scripted

$(BUILD)/tests/browser/scripted: $(SCRIPTED_OBJECTS) $(BUILD)/libauxtop.a
	$(call step,LINK) $(LINK) -o $@ $^ $(LIBS)

-include $(wildcard $(SCRIPTED_OBJECTS:.o=.d))
