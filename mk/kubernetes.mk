# Kubernetes.

LINKS_agent/kubernetes := agent/daemon/kubernetes config $(POLICY) protocol sandbox

$(BUILD)/picket-kubernetes: \
		$(call objects,agent/daemon/kubernetes config $(POLICY) protocol sandbox base)
	$(call step,LINK) $(LINK) -pie -s -o $@ $^ $(COMMON_LIBS) -lcurl -lsodium

PACKAGES_image := busybox-static
# Only the tests start these.
PACKAGES_cluster := etcd-server containerd containernetworking-plugins

.PHONY: image image-packages cluster-packages test-kubernetes test-kubelet

image: $(BUILD)/image/picket.tar ## Make the files of the image for Kubernetes nodes

$(BUILD)/image/picket.tar: $(BUILD)/picket $(BUILD)/picketd $(wildcard packaging/image/*) | image-packages
	+@MAKE=$(MAKE) packaging/image/build $(BUILD)

image-packages: build-packages
	@INSTALL_DEPS=$(INSTALL_DEPS) scripts/install-packages $(PACKAGES_image)

cluster-packages: suite-packages
	@INSTALL_DEPS=$(INSTALL_DEPS) tests/e2e/support/install-servers $(PACKAGES_cluster)

test-kubernetes: all e2e-programs cluster-packages ## The chart and the hook, with a real API server
	@$(IN_BUILD) tests/kubernetes/run -m "not kubelet"

test-kubelet: image e2e-programs cluster-packages systemd-packages kernel-6.12 ## The DaemonSet and real pods, in a guest
	@$(IN_BUILD) tests/kubernetes/run -m kubelet
