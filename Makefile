# Builds build/picket and build/picketd. README.md lists the other targets.

BUILD ?= build
CLANG ?= clang
CFLAGS ?= -O2 -g

STANDARD := -std=gnu17 -D_GNU_SOURCE -iquote . -iquote $(BUILD)/gen
WARNINGS := -Wall -Wextra -Werror -Wshadow -Wformat=2 -Wstrict-prototypes -Wmissing-prototypes -Wvla
HARDENING := -D_FORTIFY_SOURCE=2 -fstack-protector-strong -fPIE
COMPILE = $(CC) $(STANDARD) $(WARNINGS) $(HARDENING) $(CFLAGS) -ffunction-sections -fdata-sections \
	-Wa,-I$(BUILD) -MMD -MP
LINK = $(CC) $(CFLAGS) $(LDFLAGS) -Wl,--gc-sections,--as-needed,-z,relro,-z,now
BPF_FLAGS = -target bpf -mcpu=v3 -std=gnu17 -iquote . \
	-idirafter /usr/include/$(shell $(CC) -dumpmachine)

PROTOS := $(wildcard sandbox/*.proto protocol/*.proto)
GENERATED := $(PROTOS:%.proto=$(BUILD)/gen/%.pb-c.h)
BPF_OBJECTS := $(patsubst %.c,$(BUILD)/obj/%.o,$(wildcard bpf/*.bpf.c))

# The objects of some folders.
objects = $(patsubst %.c,$(BUILD)/obj/%.o,$(wildcard $(1:%=%/*.c))) \
	$(patsubst %.proto,$(BUILD)/gen/%.pb-c.o,$(wildcard $(1:%=%/*.proto)))

COMMON_LIBS := -lyaml -lcjson -lprotobuf-c -lutf8proc

.PHONY: all clean
.SECONDARY:
.DELETE_ON_ERROR:

all: $(BUILD)/picket $(BUILD)/picketd

$(BUILD)/picket: $(call objects,agent/cli audit policy protocol sandbox base)
	$(LINK) -pie -o $@ $^ $(COMMON_LIBS)

$(BUILD)/picketd: $(call objects,agent/daemon providers engine audit policy protocol sandbox base)
	$(LINK) -pie -o $@ $^ $(COMMON_LIBS) -lbpf -lseccomp -levent_core -lsodium

# Static, so that it runs whatever the sandbox's root holds.
$(BUILD)/picket-init: $(filter-out %/base/text.o,$(call objects,agent/init protocol sandbox base))
	$(LINK) -static -s -o $@ $^ -lprotobuf-c

$(BUILD)/obj/%.o: %.c | $(GENERATED)
	@mkdir -p $(@D)
	$(COMPILE) -c -o $@ $<

$(BUILD)/obj/bpf/%.bpf.o: bpf/%.bpf.c
	@mkdir -p $(@D)
	$(CLANG) $(BPF_FLAGS) -O2 -g -Wall -Wextra -Werror -MMD -MP -c -o $@ $<
	llvm-strip -g $@

$(BUILD)/gen/%.pb-c.c $(BUILD)/gen/%.pb-c.h: %.proto
	@mkdir -p $(@D)
	protoc-c --c_out=$(BUILD)/gen $<

$(BUILD)/gen/%.pb-c.o: $(BUILD)/gen/%.pb-c.c $(GENERATED)
	$(COMPILE) -c -o $@ $<

# Files that EMBED() reads.
$(BUILD)/obj/policy/preset.o: $(wildcard policy/presets/*.yaml)
$(BUILD)/obj/engine/program.o: $(BPF_OBJECTS)
$(BUILD)/obj/providers/init_image.o: $(BUILD)/picket-init

clean:
	rm -rf $(BUILD)

-include $(wildcard $(BUILD)/obj/*/*.d $(BUILD)/obj/*/*/*.d)
