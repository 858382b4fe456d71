# The tests that take too long for `make test`.

.PHONY: test-soak

test-soak: all e2e-programs suite-packages kernel-6.12 ## Every fault of a launch, and 10,000 sandboxes
	@$(IN_BUILD) tests/soak/run
