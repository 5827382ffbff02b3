# Real Hudi judges the audit, the repairs and the sweep. See docs/lab.md.
# Needs Linux, Java 17, Maven, micromamba and Python 3.11 or later; the lab fetches Hudi itself.

PYSPARK_VERSION := 3.5.10
MINIO_VERSION   := 2025.01.20.14.49.07

# mk/tools.mk pins boto3.
LAB_SPARK := $(TOOLS)/pyspark-$(PYSPARK_VERSION)-boto3-$(BOTO3_VERSION)/bin/spark-submit
LAB_MINIO := $(TOOLS)/minio-$(MINIO_VERSION)/bin/minio
LAB_TOOLS := $(LAB_SPARK) $(LAB_MINIO)
LAB_RUN   := PATH='$(dir $(LAB_MINIO))':"$$PATH" PYTHONPATH=test/lab:statemachine '$(dir $(LAB_SPARK))python' -m

# For example: make lab LAB_FLAGS='--resume --only crashes/1.2.0'
LAB_FLAGS ?=

# One release for each timeline layout.
LAB_SLICE := --releases 0.15.0 1.2.0 \
	--only 'crashes/(0.15.0/upsert-mor|1.2.0/rollback-cow)-metadata' \
	--only 'rollbacks/0.15.0/(log-never-stored|some-markers-lost)' \
	--only 'rollbacks/1.2.0/(resumed-as-the-job-marks-mor-metadata-v6|stopped-in-the-metadata-table-alone)' \
	--only 'job/1.2.0/(not-a-failed-write|clean-only-cleans|lock-held)' \
	--only 'services/0.15.0/quick' \
	--only 'losses/1.2.0/faults-mor' \
	--only 'gates/1.2.0/cow' \
	--only 'undeletes/1.2.0/young-table' \
	--only 'metadata/1.2.0/(sound|file-deleted)-cow-metadata'

.PHONY: test-job lab lab-slice lab-clouds fixtures recordings

test-job: ## Test the Spark job's pure functions, without Spark
	PYTHONPATH=statemachine $(PYTHON) -m unittest discover --start-directory test/lab

lab: build $(LAB_TOOLS) ## Kill, repair, clean and sweep real Hudi tables (long)
	$(LAB_RUN) hudilab $(LAB_FLAGS)

lab-slice: build $(LAB_TOOLS) ## Run a few minutes of the lab
	$(LAB_RUN) hudilab $(LAB_SLICE)

lab-clouds: build $(LAB_TOOLS) $(FAKE_GCS) $(AZURITE) ## Repair a table on the emulators of GCS and Azure with real Spark
	export PATH='$(dir $(FAKE_GCS)):$(dir $(AZURITE))':"$$PATH" && $(LAB_RUN) hudilab.clouds

fixtures: $(LAB_TOOLS) ## Write the bundled tables that are missing, or those in NAMES, with real Hudi
	$(LAB_RUN) hudilab.fixtures $(NAMES)

recordings: $(LAB_TOOLS) ## Record what the Spark job does to bundled tables, in every operation or those in NAMES
	$(LAB_RUN) hudilab.recordings $(NAMES)

$(LAB_SPARK):
	$(call pip-install,pyspark==$(PYSPARK_VERSION) boto3==$(BOTO3_VERSION))

$(LAB_MINIO):
	micromamba create --quiet --yes --prefix '$(dir $(@D))' --channel conda-forge minio-server=$(MINIO_VERSION)
