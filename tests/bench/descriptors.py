"""Identifies the devices in CLBlast's list from a driver's report, and from the name alone.

The expected answers are the list's own columns, with its architectures translated by the tables here.
"""

import argparse
import csv
import json
import re
import subprocess
import sys
from collections import Counter
from dataclasses import dataclass
from pathlib import Path

from harness import BUILD, Verdicts

Facts = tuple[str, ...]  # vendor, type and, where it is known, generation

DRIVER_VENDORS = {
    "AMD": "Advanced Micro Devices, Inc.",
    "Intel": "Intel(R) Corporation",
    "NVIDIA": "NVIDIA Corporation",
}
ARCHITECTURES = {
    "tesla": r"SM1\.\d",
    "fermi": r"SM2\.\d",
    "kepler": r"SM3\.\d",
    "maxwell": r"SM5\.\d",
    "pascal": r"SM6\.\d",
    "volta": r"SM7\.[02]",
    "turing": r"SM7\.5",
    "ampere": r"SM8\.[067]",
    "ada": r"SM8\.9",
    "hopper": r"SM9\.0",
    "blackwell": r"SM1[0-2]\.\d",
    "terascale2": "Cypress|Juniper|Barts|Turks|Caicos|Vancouver",
    "terascale3": "Cayman",
    "gcn1": "Tahiti|Pitcairn|Capeverde|Oland",
    "gcn2": "Bonaire|Hawaii",
    "gcn3": "Tonga|Fiji",
    "gcn4": "Ellesmere|Baffin",
    "gcn5": "Vega|gfx90[02469c]",
    "cdna1": "gfx908",
    "cdna2": "gfx90a",
    "cdna3": "gfx942",
    "rdna1": r"gfx101\d",
    "rdna2": r"gfx103\d",
    "rdna3": r"gfx11\d\d",
    "rdna4": r"gfx120\d",
    **{f"a{series}xx": rf"OpenCL C .* Adreno\(TM\) {series}\d\dL?" for series in range(3, 9)},
}
MISFILED = {
    ("Fiji", "AMD Radeon R9 M370X Compute Engine"): ("gcn1", "it is a Cape Verde"),
    ("Fiji", "AMD Radeon 500 Series"): ("gcn4", "it is a Polaris, whose gfx803 CLBlast renames to Fiji"),
}


@dataclass(frozen=True)
class Row:
    type: str
    vendor: str
    architecture: str
    name: str

    def has_architecture(self) -> bool:
        return self.architecture != "default"

    def listed(self) -> Facts:
        facts = (self.vendor.split()[0].lower(), self.type.lower())
        if not self.has_architecture():
            return facts
        for generation, pattern in ARCHITECTURES.items():
            if re.fullmatch(pattern, self.architecture.split(":")[0]):
                return (*facts, generation)
        sys.exit(f"add the architecture '{self.architecture}' to ARCHITECTURES in {__file__}")

    def corrected(self) -> Facts:
        correction = MISFILED.get((self.architecture, self.name))
        return (*self.listed()[:2], correction[0]) if correction else self.listed()

    def report(self) -> dict[str, object]:
        """Undoes what CLBlast did to the driver's words."""
        vendor = DRIVER_VENDORS.get(self.vendor, self.vendor)
        report: dict[str, object] = {"vendor": vendor, "type": self.type.lower(), "name": self.name}
        if self.architecture.startswith("SM"):
            report["capability"] = [int(part) for part in self.architecture[2:].split(".")]
        elif self.architecture.startswith("OpenCL"):
            report["version"] = self.architecture.replace("OpenCL C", "OpenCL")
        elif self.has_architecture():
            report |= {"name": self.architecture, "board": self.name}
        return report


def read_rows(path: Path) -> list[Row]:
    with path.open(encoding="utf-8-sig", newline="") as file:
        lines = csv.DictReader(file, delimiter="\t", quoting=csv.QUOTE_NONE)
        return [Row(line["type"], line["vendor"], line["architecture"], line["name"]) for line in lines]


def identify(reports: list[dict[str, object]]) -> list[Facts]:
    lines = "".join(json.dumps(report) + "\n" for report in reports)
    probe = BUILD / "tests" / "descriptors_probe"
    done = subprocess.run([probe], input=lines, capture_output=True, text=True, check=True)
    return [tuple(json.loads(line)[:3]) for line in done.stdout.splitlines()]


def grade(found: Facts, expected: Facts) -> str:
    misses = {ours for ours, theirs in zip(found, expected, strict=False) if ours != theirs}
    return "right" if not misses else "unknown" if misses == {"unknown"} else "wrong"


def summary(grades: list[str]) -> str:
    count = Counter(grades)
    share = count["right"] / len(grades)
    return f"{count['right']} of {len(grades)} right ({share:.1%}), {count['unknown']} unknown, {count['wrong']} wrong"


def graded(title: str, rows: list[Row], answers: list[Facts], expected: list[Facts]) -> dict[Row, str]:
    grades = dict(zip(rows, map(grade, answers, expected), strict=True))
    for row, found in zip(rows, answers, strict=True):
        if grades[row] != "right":
            print(f"{title}, {grades[row]}: {row.name} [{row.architecture}] -> {' '.join(found)}")
    return grades


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("tsv", type=Path, help="with the columns type, vendor, architecture and name")
    rows = read_rows(parser.parse_args().tsv)
    filed = [row for row in rows if row.has_architecture()]
    for row in filed:
        if correction := MISFILED.get((row.architecture, row.name)):
            print(f"misfiled by the list: {row.name} [{row.architecture}] is {correction[0]}: {correction[1]}")

    from_reports = identify([row.report() for row in rows])
    from_names = identify([{"name": row.name} for row in rows])
    by_report = graded("from the report", rows, from_reports, [row.listed() for row in rows])
    by_name = graded("from the name", rows, from_names, [row.corrected() for row in rows])

    generations: dict[str, set[Facts]] = {}
    for row in filed:
        generations.setdefault(row.name.replace("(TM)", ""), set()).add(row.corrected())
    shared = sum(len(generations[row.name.replace("(TM)", "")]) > 1 for row in filed)
    of_names = list({row.name: by_name[row] for row in filed}.values())
    with_generation = sum(found[2] != "unknown" for found in from_names)
    print(f"\nfrom the name, rows with an architecture: {summary([by_name[row] for row in filed])}")
    print(f"  {shared} share a name with another generation: at most {1 - shared / len(filed):.1%} can be right")
    print(f"from the name, {with_generation} of all {len(rows)} rows get a generation\n")

    verdicts = Verdicts()
    of_reports = [by_report[row] for row in filed]
    verdicts.add(set(of_reports) == {"right"}, f"from the report, rows with an architecture: {summary(of_reports)}")
    for title, grades in (
        ("all rows, in what the list says of them", list(by_name.values())),
        ("distinct names with an architecture", of_names),
    ):
        is_met = "wrong" not in grades and grades.count("right") >= 0.9 * len(grades)
        verdicts.add(is_met, f"from the name, {title}: {summary(grades)}")
    return verdicts.exit_code


if __name__ == "__main__":
    sys.exit(main())
