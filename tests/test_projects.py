import json
import subprocess
import sys
import zipfile

import openpyxl
import pytest

from longsurv import api
from longsurv.api import InputError
from longsurv.methods.plan import Plan
from support import PBC, flags


@pytest.fixture
def saved(longsurv, pbc_file, tmp_path):
    path = tmp_path / "study.longsurv"
    longsurv("fit", pbc_file, *flags(PBC), "--per", "sd", "--save", path, "--out", tmp_path / "first.xlsx")
    return path


def contents(path):
    return {sheet.title: list(sheet.values) for sheet in openpyxl.load_workbook(path)}


def test_run_reproduces_the_report_without_refitting(longsurv, saved, tmp_path, monkeypatch):
    monkeypatch.delattr(Plan, "fit")
    assert longsurv("run", saved, "--out", tmp_path / "again.xlsx")[0] == 0
    assert contents(tmp_path / "again.xlsx") == contents(tmp_path / "first.xlsx")


def test_replacing_the_data_refits(longsurv, saved, pbc, tmp_path):
    pbc[pbc.id <= 200].to_csv(corrected := tmp_path / "corrected.csv", index=False)
    longsurv("run", saved, "--replace-data", corrected, "--save", saved)
    assert api.open_project(saved).study.result.fits["joint"].subjects == 200


def test_only_the_methods_that_a_setting_touches_go_stale(saved):
    project = api.open_project(saved)
    run, spec, analysis = project.study.result, project.spec, project.study.settings.analysis
    assert set(run.fits) - set(run.current(spec, analysis.changed(landmarks="1"))) == {"landmark"}
    assert len(run.current(spec.changed(label={"bili": "bilirubin"}), analysis)) == 11
    assert not run.current(spec.changed(log_marker=False), analysis)
    assert not run.current(spec, analysis.changed(marker_covariates="chol"))


def rewrite(path, change):
    with zipfile.ZipFile(path) as package:
        members = {name: package.read(name) for name in package.namelist()}
    manifest = json.loads(members["project.json"])
    change(manifest)
    with zipfile.ZipFile(path, "w") as package:
        for name, content in (members | {"project.json": json.dumps(manifest)}).items():
            package.writestr(name, content)


def test_a_newer_project(saved):
    rewrite(saved, lambda manifest: manifest.update(format=99, saved_by="9.0"))
    with pytest.raises(InputError, match=r"saved by LongSurv 9\.0, which is newer"):
        api.open_project(saved)


@pytest.mark.parametrize(
    "damage",
    [
        lambda path: path.write_bytes(path.read_bytes()[:5000]),
        lambda path: path.write_bytes(path.read_bytes()[:9000] + bytes(50) + path.read_bytes()[9050:]),
        lambda path: rewrite(
            path, lambda manifest: manifest["project"]["studies"][0]["result"]["fits"]["rc"].update(subjects="many")
        ),
    ],
)
def test_a_damaged_project(saved, damage):
    damage(saved)
    with pytest.raises(InputError, match="is damaged"):
        api.open_project(saved)


@pytest.mark.parametrize(("flag", "name"), [("--save", "study.longsurv"), ("--out", "first.xlsx")])
def test_being_killed_while_writing_loses_nothing(longsurv, saved, tmp_path, flag, name):
    target, before = tmp_path / name, (tmp_path / name).read_bytes()
    program = (
        "import os, sys, zipfile; from longsurv.cli.main import main; write = zipfile.ZipFile.writestr\n"
        "zipfile.ZipFile.writestr = lambda *given: (write(*given), given[0].fp.flush(), os._exit(9)); main()"
    )
    assert (
        subprocess.run([sys.executable, "-c", program, "run", saved, flag, target], capture_output=True).returncode == 9
    )
    assert target.read_bytes() == before
    longsurv("run", saved, flag, target)
    assert not list(tmp_path.glob(".*"))
