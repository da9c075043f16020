"""Runs the cases, and prints a Markdown table row for each result. Start it through bench/run."""

import argparse
import os
import sys
import tempfile
import traceback

import awkward_rows
import changes
import clickhouse
import documents
import features
import flows
import formats
import gates
import hbase
import incremental
import interfaces
import kubernetes_jobs
import memory
import serving
import soak
import stores
import syncs
import tables

MODULES = (
    syncs,
    features,
    interfaces,
    gates,
    memory,
    awkward_rows,
    incremental,
    changes,
    flows,
    formats,
    serving,
    tables,
    kubernetes_jobs,
    stores,
    clickhouse,
    hbase,
    documents,
    soak,
)
CASES = {case.__name__.replace("_", "-"): case for module in MODULES for case in module.CASES}


def main() -> None:
    parser = argparse.ArgumentParser(prog="bench/run", description="Measures dagferry beside its peers.")
    parser.add_argument("cases", nargs="*", metavar="CASE", help=f"any of: {', '.join(CASES)}")
    parser.add_argument("--rounds", type=int, default=5)
    arguments = parser.parse_args()
    if unknown := set(arguments.cases) - set(CASES):
        parser.error(f"no such case: {', '.join(unknown)}")
    failed = []
    for name in arguments.cases or CASES:
        with tempfile.TemporaryDirectory(dir=os.environ["DAGFERRY_BENCH_SERVERS"]) as folder:
            os.chdir(folder)
            try:
                CASES[name](arguments.rounds)
            except Exception:  # noqa: BLE001 - the other cases are still worth their minutes
                traceback.print_exc()
                failed.append(name)
    if failed:
        sys.exit(f"failed: {', '.join(failed)}")


if __name__ == "__main__":
    main()
