# The handover on the real controllers. docs/lab.md says what it needs.

.PHONY: lab

lab: $(SETUP) hosts ## Run the handover on the controllers in KRMFN_CONTROLLERS
	KRMFN_FORBID_SKIPS=1 $(BIN)/pytest lib/tests/lab $(PYTEST_ARGS)
