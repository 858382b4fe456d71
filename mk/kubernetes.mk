# Kubernetes.

LINKS_agent/kubernetes := agent/daemon/kubernetes config $(POLICY) protocol sandbox

$(BUILD)/picket-kubernetes: \
		$(call objects,agent/daemon/kubernetes config $(POLICY) protocol sandbox base)
	$(call step,LINK) $(LINK) -pie -s -o $@ $^ $(COMMON_LIBS) -lcurl -lsodium
