# Add gate.sh to the namespace's files. AWS credentials come from the worker or
# from the namespace's plugin defaults.
id: orders_report
namespace: company.data

variables:
  health_table: REPLACE-WITH-HealthTableName

tasks:
  - id: orders_is_sound
    type: io.kestra.plugin.aws.cli.AwsCLI
    region: us-east-1
    namespaceFiles:
      enabled: true
      include: [gate.sh]
    env:
      HEALTH_TABLE: "{{ vars.health_table }}"
      WRITTEN_AFTER: "{{ (trigger.date ?? execution.startDate) | timestamp }}"
    commands:
      - sh gate.sh "$HEALTH_TABLE" orders "$WRITTEN_AFTER"
    retry:
      type: constant
      interval: PT5M
      maxDuration: PT1H

  - id: build_report
    type: io.kestra.plugin.core.log.Log
    message: The table is sound, and its data has landed.

triggers:
  - id: daily
    type: io.kestra.plugin.core.trigger.Schedule
    cron: "0 0 * * *"
