"""Run the lab's cases, and sum up every result recorded so far."""

import argparse
import json
import logging
import re
import shutil
import sys
from collections import Counter

from hudilab import (
    advice,
    bucket,
    cleaner,
    contents,
    crashes,
    features,
    gates,
    job,
    live,
    losses,
    metadata,
    races,
    rollbacks,
    schemas,
    services,
    sweeps,
    toolchain,
    undeletes,
)
from hudilab.session import RESULTS, SNAPSHOTS, Session

# The cleaner's histories need a new JVM and the crashes end one, so the rest can share the last.
SCENARIOS = {
    "cleaner": cleaner,
    "crashes": crashes,
    "rollbacks": rollbacks,
    "job": job,
    "races": races,
    "services": services,
    "metadata": metadata,
    "losses": losses,
    "contents": contents,
    "gates": gates,
    "schemas": schemas,
    "live": live,
    "features": features,
    "advice": advice,
    "sweeps": sweeps,
    "undeletes": undeletes,
}


def summarise() -> bool:
    """Print a line for each scenario, and tell whether there are results and all passed."""
    outcomes: list[bool] = []
    for scenario in SCENARIOS:
        results = [json.loads(path.read_text()) for path in (RESULTS / scenario).glob("*/*.json")]
        counts = sum((Counter(result["counts"]) for result in results), Counter[str]())
        passed = sum(not result["error"] for result in results)
        details = "".join(f", {number} {what}" for what, number in counts.items())
        print(f"{scenario:9} {passed} of {len(results)} cases passed{details}")
        outcomes += [not result["error"] for result in results]
    return bool(outcomes) and all(outcomes)


def main() -> int:
    """Run the selected cases, and return the exit code."""
    parser = argparse.ArgumentParser(prog="hudilab", description=__doc__)
    parser.add_argument(
        "--only",
        action="append",
        default=[],
        help="a regular expression over SCENARIO/RELEASE/CASE; repeatable",
    )
    parser.add_argument("--seed", type=int, default=1, help="chooses where writers are killed")
    parser.add_argument(
        "--kills", type=int, default=1, help="how often each operation is killed on each table"
    )
    parser.add_argument("--resume", action="store_true", help="skip the cases that passed")
    parser.add_argument("--releases", nargs="+", choices=toolchain.RELEASES, default=toolchain.RELEASES)
    parser.add_argument("--keep", action="store_true", help="copy the recorded tables to test/lab/testdata")
    given = parser.parse_args()
    logging.disable()  # py4j logs a trace for each writer that is killed.
    toolchain.prepare(given.releases)
    bucket.start()
    if not given.resume:
        for folder in (RESULTS, SNAPSHOTS):
            shutil.rmtree(folder, ignore_errors=True)
    for release in given.releases:
        lab = Session(release, given.seed, given.kills, re.compile("|".join(given.only)))
        try:
            for scenario in SCENARIOS.values():
                scenario.run(lab)
        finally:
            lab.kill()
    sound = summarise()
    if given.keep:
        shutil.copytree(SNAPSHOTS, toolchain.HERE.parent / "testdata", dirs_exist_ok=True)
    return 0 if sound else 1


if __name__ == "__main__":
    sys.exit(main())
