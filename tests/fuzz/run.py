"""Fuzzes each target in turn, then builds and draws all that it kept. `make fuzz` runs this."""

import argparse
import os
import subprocess
import sys
from pathlib import Path

import seeds

ROOT = Path(__file__).resolve().parents[2]
BUILD = ROOT / "build/fuzz"


def command(target, *options):
    """The corpus stays from one run to the next. Findings are saved beside it."""
    corpus = BUILD / "corpus" / target
    longest = max(path.stat().st_size for path in seeds.write(target, corpus))
    return [
        BUILD / "bin/lodestream_fuzz",
        f"-artifact_prefix={corpus}-",
        f"-max_len={max(4096, 2 * longest)}",
        *("-malloc_limit_mb=300", "-rss_limit_mb=1500", "-timeout=300", "-mutate_depth=3"),
        *("-print_funcs=0", "-print_final_stats=1", "-verbosity=0", *options, corpus),
    ]


def environment():
    symbolizer = BUILD / "addr2line"  # the sanitizers know it only by this name
    if not symbolizer.exists():
        symbolizer.symlink_to(next(ROOT.glob(".env/bin/*-addr2line")))
    return os.environ | {
        "ASAN_OPTIONS": f"external_symbolizer_path={symbolizer}:quarantine_size_mb=32",
        "UBSAN_OPTIONS": "print_stacktrace=1",
    }


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("targets", nargs="*", choices=seeds.TARGETS)
    parser.add_argument("--seconds", type=int, default=120, help="for each target")
    arguments = parser.parse_args()
    failed = []
    for target in arguments.targets or seeds.TARGETS:
        print(f"== {target}", flush=True)
        for option, more in (
            (f"-max_total_time={arguments.seconds}", {}),
            ("-runs=0", {"LODESTREAM_FUZZ_BUILD": "1"}),
        ):
            if subprocess.run(command(target, option), env=environment() | more).returncode != 0:
                failed.append(target)
                break
    if failed:
        sys.exit(f"Findings in {', '.join(failed)}: their inputs are in {BUILD / 'corpus'}")


if __name__ == "__main__":
    main()
