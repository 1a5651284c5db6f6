"""Stand in for a person: fill in the `answer` column of each batch file from truth.csv.

Usage: python answer.py BATCH.csv...
"""

import csv
import sys
from pathlib import Path


def read(path: Path) -> list[dict[str, str]]:
    with path.open(newline="", encoding="utf-8-sig") as file:
        return list(csv.DictReader(file))


def triple(row: dict[str, str]) -> tuple[str, str, str]:
    return row["subject"], row["predicate"], row["object"]


def main() -> None:
    truth = {triple(row): row["label"] for row in read(Path(__file__).with_name("truth.csv"))}
    for path in map(Path, sys.argv[1:]):
        rows = [row | {"answer": truth[triple(row)]} for row in read(path)]
        with path.open("w", newline="", encoding="utf-8") as file:
            writer = csv.DictWriter(file, list(rows[0]))
            writer.writeheader()
            writer.writerows(rows)
        print(f"Answered {len(rows)} questions in {path}")


if __name__ == "__main__":
    main()
