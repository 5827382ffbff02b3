"""An Airflow 3 DAG that waits up to six hours for the day's data. Keep hudi_gate.py beside it."""

import logging
import os
from datetime import datetime

from airflow.providers.standard.operators.empty import EmptyOperator
from airflow.providers.standard.sensors.python import PythonSensor
from airflow.sdk import DAG
from airflow.timetables.interval import CronDataIntervalTimetable

from hudi_gate import why_shut


def has_landed(name: str, data_interval_end: datetime) -> bool:
    """Report whether the table is sound and was written after the run's interval, and log why not."""
    reason = why_shut(os.environ["HUDI_SENTINEL_HEALTH_TABLE"], name, written_after=data_interval_end)
    if reason:
        logging.getLogger(__name__).warning("The gate is shut: %s", reason)
    return reason is None


# With a bare "@daily", a run of Airflow 3 has an interval of no length.
with DAG("orders_report", schedule=CronDataIntervalTimetable("@daily", timezone="UTC")) as dag:
    gate = PythonSensor(
        task_id="orders_has_landed",
        python_callable=has_landed,
        op_args=["orders"],
        mode="reschedule",
        poke_interval=300,
        timeout=6 * 3600,
    )
    gate >> EmptyOperator(task_id="build_report")
