"""What a shell gives as <(command) can be read only once, so it is read whole or refused."""

import os

import pytest
from simulated import MATRIX, NORMAL, run, simulated

from partcnv_cli.counts.profile_tables import shipped_profiles


@pytest.fixture
def piped():
    reader, writer = os.pipe()

    def path_of(text):
        with os.fdopen(writer, "w") as file:
            file.write(text)
        return f"/dev/fd/{reader}"

    yield path_of
    os.close(reader)


def test_segments_are_refused(piped):
    path = piped("chr\tstart\tend\tcn\n7\t1\t159000000\t1\n")
    assert "is a pipe" in run("parse", "--dna", path, status=1).stderr


def test_a_table_of_profiles_is_read(piped, tmp_path):
    rows = (f"{name}\t{n % 9}\n" for n, name in enumerate(shipped_profiles().gene_ids[:1_200]))
    options = "--profiles", piped("gene_id\tmine\n" + "".join(rows)), "--out", tmp_path
    run("call", simulated(NORMAL) / MATRIX, *options)
    assert (tmp_path / "cells.tsv").exists()


def test_a_cohorts_profiles_are_refused(piped, tmp_path):
    path = piped("# partcnv profiles, format 1\ngene_id\tpatients_1_myeloid\nACTB\t1\n# end\n")
    done = run("call", simulated(NORMAL) / MATRIX, "--profiles", path, "--out", tmp_path, status=1)
    assert "is a pipe" in done.stderr


def test_counts_and_alleles_are_refused(piped, tmp_path):
    path = piped("gene\tcell\n")
    for inputs in ([path], [simulated(NORMAL) / MATRIX, "--alleles", path]):
        assert "is a pipe" in run("call", *inputs, "--out", tmp_path, status=1).stderr
