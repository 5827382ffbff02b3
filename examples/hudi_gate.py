"""A gate that needs only boto3: python hudi_gate.py HEALTH_TABLE TABLE_NAME [WRITTEN_AFTER [PARTITION]]."""

import sys
import time
from datetime import UTC, datetime

import boto3


def why_shut(
    health_table: str, name: str, written_after: datetime | None = None, partition: str | None = None
) -> str | None:
    """Return why a pipeline must not use the table, or None if it may.

    With written_after, rows must have landed since then: in the partition, if one is given.
    A record that cannot be read raises, which stops the pipeline too.
    """
    table = boto3.resource("dynamodb").Table(health_table)
    record = table.get_item(Key={"pk": f"hudi_health_{name}"}, ConsistentRead=True).get("Item")
    if record is None:
        return f"{name} has no record"
    if record["severity"] not in ("ok", "warning"):
        return f"{name} is {record['status']}"
    if record["valid_until"] <= time.time():
        return f"{name} has an expired record"
    if written_after is None:
        return None
    writes = record.get("writes") or {}
    written = writes.get("partitions", {}).get(partition) if partition else writes.get("written_at")
    where = f"{name}/{partition}" if partition else name
    if written is None:
        return f"{where} has no known write"
    if written <= written_after.replace(tzinfo=written_after.tzinfo or UTC).timestamp():
        return f"{where} was last written at {datetime.fromtimestamp(int(written), UTC)}"
    return None


if __name__ == "__main__":
    after = datetime.fromisoformat(sys.argv[3]) if sys.argv[3:] else None
    sys.exit(why_shut(sys.argv[1], sys.argv[2], after, *sys.argv[4:]))
