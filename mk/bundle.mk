# Signed bundles.

LINKS_bundle := bundle config $(POLICY) protocol sandbox

$(BUILD)/picket-bundle: $(call objects,agent/bundle bundle config $(POLICY) protocol sandbox base)
	$(call step,LINK) $(LINK) -pie -s -o $@ $^ $(COMMON_LIBS) -lcurl -lsodium -larchive

.PHONY: test-fleet

test-fleet: all e2e-programs suite-packages ## Twenty hosts poll one server for bundles
	@$(IN_BUILD) tests/fleet/run
