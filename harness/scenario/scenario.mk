# These embed files from outside their own `assets` folder.
$(BUILD)/obj/harness/scenario/read_schema.o: harness/worker/assets/schema.sql
$(BUILD)/obj/tests/unit/test_scenario_schema.o: docs/scenario.schema.json docs/scenarios.md
