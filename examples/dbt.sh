#!/bin/sh
# Builds the dbt models that depend on a Hudi source, if readers can trust it:
# dbt.sh HEALTH_TABLE SOURCE TABLE_NAME [GATE_FLAG...]
# For example, add: --written-after 2030-01-31 --wait 2h
# A dead write that readers ignore does not hold the models up.
set -eu

health_table=$1 source=$2 name=$3
shift 3

hudi-sentinel gate --health-table "$health_table" --require readable "$@" -- "$name"
exec dbt build --select "source:$source.$name+"
