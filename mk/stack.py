"""Package the stack for those who have neither Go nor SAM: stack.py ZIPS FOLDER.

ZIPS holds FUNCTION_ARCHITECTURE.zip for each function. FOLDER becomes a Terraform
module, whose template.yaml finds its code in a bucket and also deploys by itself.
"""

import hashlib
import re
import shutil
import sys
from pathlib import Path

ROOT = Path(__file__).resolve().parent.parent

PARAMETERS = """Parameters:
  # Where the code is

  ArtifactBucket:
    Type: String
    Description: The bucket, in the stack's region, to which you have copied the folder artifacts.
    MinLength: 3
  ArtifactPrefix:
    Type: String
    Default: hudi-sentinel
    Description: That folder's name in the bucket.
    AllowedPattern: '^[^/].*[^/]$'
    ConstraintDescription: must not start or end with a slash

"""


def replace(pattern: str, replacement: str, text: str) -> str:
    """Substitute a pattern, and fail if template.yaml no longer has it."""
    text, count = re.subn(pattern, replacement, text, flags=re.MULTILINE)
    if not count:
        sys.exit(f"template.yaml has nothing like {pattern}")
    return text


def packaged(template: str, digest: str, architectures: list[str]) -> str:
    """Return the template with its files in S3, and only the architectures that were built."""

    def stored(name: str) -> str:
        return f'{{Bucket: !Ref ArtifactBucket, Key: !Sub "${{ArtifactPrefix}}/{digest}/{name}"}}'

    template = replace(r"^Parameters:\n", PARAMETERS, template)
    template = replace(
        r"CodeUri: functions/(\w+)$", "CodeUri: " + stored(r"\1_${Architecture}.zip"), template
    )
    template = replace(r"DefinitionUri: statemachine/(.+)$", "DefinitionUri: " + stored(r"\1"), template)
    return replace(
        r"Default: arm64\n    AllowedValues: .*\n    Description: .*$",
        f"Default: {architectures[0]}\n    AllowedValues: [{', '.join(architectures)}]\n"
        "    Description: The functions' processor.",
        template,
    )


def package(zips: Path, folder: Path) -> None:
    """Write the module, the template and the files that go to the bucket."""
    functions = sorted(zips.glob("*.zip"))
    files = [*functions, ROOT / "statemachine/repair.asl.json", ROOT / "statemachine/hudi_repair.py"]
    # CloudFormation takes new code only from a new key.
    digest = hashlib.sha256(b"".join(file.read_bytes() for file in files)).hexdigest()[:16]
    shutil.copytree(ROOT / "terraform", folder)
    shutil.copy(ROOT / "LICENSE", folder)
    (folder / "artifacts" / digest).mkdir(parents=True)
    for file in files:
        shutil.copy(file, folder / "artifacts" / digest)
    architectures = sorted({file.stem.split("_", 1)[1] for file in functions})
    template = (ROOT / "template.yaml").read_text(encoding="utf-8")
    (folder / "template.yaml").write_text(packaged(template, digest, architectures), encoding="utf-8")


if __name__ == "__main__":
    match sys.argv[1:]:
        case [zips, folder]:
            package(Path(zips), Path(folder))
        case _:
            sys.exit(__doc__)
