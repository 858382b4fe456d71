# The tests that take too long for `make test`.

.PHONY: test-soak test-races

test-soak: all e2e-programs suite-packages kernel-6.12 ## Every fault of a launch, and 10,000 sandboxes
	@$(IN_BUILD) tests/soak/run

test-races: all e2e-programs suite-packages kernels ## 100,000 raced opens under lsm, on two CPUs
	@for kernel in 6.1 6.12; do $(IN_BUILD) PICKET_RACE_OPENS=100000 tests/vm/run --cpus 2 \
		--kernel $$kernel --timeout 3600 -- tests/e2e/run --engines lsm -rP test_races.py || exit; done
