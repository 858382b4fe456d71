# Signed bundles.

LINKS_bundle := bundle config $(POLICY) protocol sandbox

$(BUILD)/picket-bundle: $(call objects,agent/bundle bundle config $(POLICY) protocol sandbox base)
	$(call step,LINK) $(LINK) -pie -s -o $@ $^ $(COMMON_LIBS) -lcurl -lsodium -larchive
