"""Seconds to read a ChEMBL set as bags, beside a plain RDKit loop with like chemistry on one core."""

import os
import subprocess
import tempfile
import time
from collections.abc import Callable
from functools import partial

import pandas as pd
from rdkit import Chem
from rdkit.Chem import BRICS, rdDistGeom, rdFingerprintGenerator
from rdkit.Chem.Scaffolds import MurckoScaffold

import milbench

MORGAN = rdFingerprintGenerator.GetMorganGenerator(radius=2, fpSize=512)


def plain_fragments(smiles: list[str]) -> None:
    for molecule in map(Chem.MolFromSmiles, smiles):
        MurckoScaffold.MurckoScaffoldSmiles(mol=molecule)
        for piece in Chem.GetMolFrags(BRICS.BreakBRICSBonds(molecule), asMols=True):
            Chem.MolToSmiles(piece)
            MORGAN.GetCountFingerprintAsNumPy(piece)


def plain_conformers(smiles: list[str]) -> None:
    """Without the descriptors."""
    for molecule in map(Chem.MolFromSmiles, smiles):
        rdDistGeom.EmbedMultipleConfs(Chem.AddHs(molecule), 10, randomSeed=1, pruneRmsThresh=0.5)


def seconds(job: Callable[[], object]) -> float:
    start = time.perf_counter()
    job()
    return time.perf_counter() - start


def main() -> None:
    known = milbench.load("chembl238").bag_ids
    print("| Molecules | Plain loop | First time | From the cache | `milbench inspect`, first time |")
    print("|---|--:|--:|--:|--:|")
    for instances, plain, count in (
        ("fragments", plain_fragments, 50),
        ("fragments", plain_fragments, 1000),
        ("conformers", plain_conformers, 64),
    ):
        table = pd.DataFrame({"smiles": known[:count]})
        load = partial(milbench.load, table, instances=instances, labelled=False)
        with tempfile.TemporaryDirectory() as os.environ["MILBENCH_CACHE"]:
            times = [seconds(job) for job in (partial(plain, known[:count]), load, load)]
        with tempfile.TemporaryDirectory() as folder:
            os.environ["MILBENCH_CACHE"] = folder
            table.to_csv(f"{folder}/a.csv", index=False)
            command = ["milbench", "inspect", f"a.csv:instances={instances},labelled=false"]
            times.append(
                seconds(partial(subprocess.run, command, cwd=folder, capture_output=True, check=True))
            )
        print(f"| {count:,} as {instances} | {' | '.join(f'{time:.2f}' for time in times)} |")


if __name__ == "__main__":
    main()
