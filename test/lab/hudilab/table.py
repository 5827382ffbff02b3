"""A table in the lab's bucket. Its files are named relative to it."""

import posixpath
from collections.abc import Mapping
from dataclasses import dataclass, field, replace

from hudilab import bucket

Options = Mapping[str, str]

_DEFAULTS = {
    "hoodie.datasource.write.recordkey.field": "id",
    "hoodie.datasource.write.partitionpath.field": "city",
    "hoodie.datasource.write.precombine.field": "version",
    # The default Bloom filter adds 400 KB to every base file.
    "hoodie.index.bloom.num_entries": "50",
}


@dataclass(frozen=True)
class Table:
    """A prefix in the bucket, and the settings of the job that writes it."""

    name: str
    options: Options = field(default_factory=dict)

    @staticmethod
    def new(name: str, options: Options) -> "Table":
        """Make room for a table that its first write will create."""
        table_name = posixpath.basename(name).replace("-", "_").replace(".", "_")
        table = Table(name, {**_DEFAULTS, "hoodie.table.name": table_name, **options})
        table.load({})
        return table

    @property
    def uri(self) -> str:
        """The table's address for Spark."""
        return f"s3a://{bucket.NAME}/{self.name}"

    @property
    def location(self) -> str:
        """The table's address for hudi-sentinel."""
        return f"s3://{bucket.NAME}/{self.name}"

    def using(self, options: Options) -> "Table":
        """Return the same table under a writer with further settings."""
        return replace(self, options={**self.options, **options})

    def files(self, prefix: str = "") -> dict[str, float]:
        """Return the modification time of each file whose name starts so."""
        found = bucket.times(f"{self.name}/{prefix}")
        return {prefix + rest: at for rest, at in found.items() if posixpath.basename(prefix + rest)}

    def data_files(self) -> set[str]:
        """List the base and log files."""
        return {name for name in self.files() if "/.hoodie" not in f"/{name}"}

    def read(self, file: str) -> bytes:
        """Read one file."""
        return bucket.read(f"{self.name}/{file}")

    def put(self, file: str, content: bytes) -> None:
        """Store a new version of one file."""
        bucket.client().put_object(Bucket=bucket.NAME, Key=f"{self.name}/{file}", Body=content)

    def delete(self, *files: str) -> None:
        """Delete files as a person would, which leaves their versions in the bucket."""
        if not files:
            raise ValueError(f"nothing to delete from {self.name}")
        bucket.delete({"Key": f"{self.name}/{file}"} for file in files)

    def contents(self) -> dict[str, bucket.Object]:
        """Read every file."""
        return bucket.download(f"{self.name}/")

    def load(self, contents: Mapping[str, bucket.Object]) -> None:
        """Replace the table, and all its older versions."""
        bucket.replace(f"{self.name}/", contents)

    def copy(self, name: str) -> "Table":
        """Copy the table, with its modification times."""
        copy = replace(self, name=name)
        copy.load(self.contents())
        return copy

    def age(self, hours: float) -> None:
        """Move every modification time back. Older versions are lost."""
        contents = self.contents().items()
        self.load({name: bucket.Object(content, at - hours * 3600) for name, (content, at) in contents})

    def properties(self) -> dict[str, str]:
        """Read hoodie.properties, leaving its escapes as they are."""
        lines = self.read(".hoodie/hoodie.properties").decode().splitlines()
        return dict(line.split("=", 1) for line in lines if not line.startswith("#"))

    @property
    def merge_on_read(self) -> bool:
        """Whether the table keeps logs."""
        return self.properties()["hoodie.table.type"] == "MERGE_ON_READ"

    def indexes(self) -> set[str]:
        """Name the finished partitions of the metadata table."""
        return set(self.properties().get("hoodie.table.metadata.partitions", "").split(",")) - {""}
