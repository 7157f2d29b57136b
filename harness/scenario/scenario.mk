# The loader embeds a file from another module's assets.
$(BUILD)/obj/harness/scenario/read_schema.o: harness/worker/assets/schema.sql
