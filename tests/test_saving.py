"""Nothing is overwritten that the user did not mean to lose."""

import errno
import os
import shutil
import subprocess
import sys
from concurrent.futures import ThreadPoolExecutor
from contextlib import suppress
from dataclasses import replace

import psutil
import pytest

from longsurv import api
from longsurv.api import InputError
from longsurv.project import file as project_file
from longsurv.support.atomic import replacing
from support import DATA, PBC, flags, results_by_kind

ROLES = flags({name: value for name, value in PBC.items() if name != "adjust"})
QUICK = [*ROLES, "--methods", "tdcm"]
LAB = ["--preset", "gao", "--replicates", "2", "--methods", "tdcm", "--workers", "1"]


@pytest.fixture
def data(pbc_file, tmp_path):
    return shutil.copy(pbc_file, tmp_path / "cohort.csv")


@pytest.fixture
def saved(longsurv, data, tmp_path):
    assert longsurv("fit", data, *QUICK, "--save", tmp_path / "study.longsurv")[0] == 0
    return tmp_path / "study.longsurv"


def test_no_output_replaces_the_data_that_a_project_came_from(longsurv, data, saved, tmp_path):
    before, renamed = data.read_bytes(), shutil.copy(data, tmp_path / "renamed.csv")
    for target in (data, renamed):
        for command in (["run", saved], ["predict", saved, shutil.copy(data, tmp_path / "new.csv")]):
            code, printed = longsurv(*command, "--out", target)
            assert code == 2 and "would be overwritten" in printed
        with pytest.raises(InputError, match="would be overwritten"):
            api.export(api.fit(data, **PBC, methods="tdcm"), target)
        assert longsurv("simulate", "--preset", "gao", "--cohort", target)[0] == 2
        assert target.read_bytes() == before


def test_saving_onto_a_project_of_the_same_data_adds_to_it(longsurv, data, saved):
    assert longsurv("variability", data, *ROLES, "--model", "age", "--save", saved)[0] == 0
    assert longsurv("simulate", *LAB, "--save", saved)[0] == 0
    found = results_by_kind(saved)
    assert (
        list(found["compare"].fits) == ["tdcm"] and found["variability"].settings.model == (("age",),) and found["lab"]
    )


@pytest.mark.parametrize("other", ["--filter trt=1", "--range bili=0:10", "--missing 1.1", "--age-scale age"])
def test_an_analysis_that_is_added_changes_no_other(longsurv, data, saved, other):
    before = longsurv("run", saved, "--refit")
    added = longsurv("fit", data, *QUICK, *other.split(), "--save", saved)
    assert longsurv("run", saved, "--study", "1", "--refit") == before != added
    assert longsurv("run", saved, "--study", "2", "--refit") == added


def test_the_same_analysis_saved_twice_is_there_once(longsurv, data, saved):
    assert longsurv("fit", data, *QUICK, "--save", saved)[0] == 0 and len(api.open_project(saved).studies) == 1


def test_data_that_were_replaced_are_still_not_overwritten(longsurv, data, pbc, saved, tmp_path):
    pbc[pbc.id < 200].to_csv(other := tmp_path / "other.csv", index=False)
    assert longsurv("run", saved, "--replace-data", other, "--save", saved)[0] == 0
    assert longsurv("run", saved, "--out", data)[0] == 2


def test_saving_onto_anything_else_needs_to_be_told_to_overwrite(longsurv, pbc, saved, tmp_path):
    pbc[pbc.id < 200].to_csv(other := tmp_path / "other.csv", index=False)
    (notes := tmp_path / "notes.longsurv").write_text("Not a project.")
    for target in (saved, notes):
        before = target.read_bytes()
        code, printed = longsurv("fit", other, *QUICK, "--save", target)
        assert code == 2 and "--overwrite" in printed and target.read_bytes() == before
        assert longsurv("fit", other, *QUICK, "--save", target, "--overwrite")[0] == 0
        assert results_by_kind(target)["compare"].fits["tdcm"].subjects == 199


def test_replacing_the_data_reruns_every_analysis(longsurv, pbc, tmp_path):
    pbc[pbc.id <= 250].to_csv(other := tmp_path / "other.csv", index=False)
    target = tmp_path / "new.longsurv"
    assert longsurv("run", DATA / "format-1.longsurv", "--replace-data", other, "--save", target)[0] == 0
    old, new = results_by_kind(DATA / "format-1.longsurv"), results_by_kind(target)
    assert new["compare"].fits["tdcm"].subjects == new["joint_checks"].fits["Your model"].subjects == 250 and new["lab"]
    assert (
        0
        < new["variability"].by_name["model 1 per SD"].subjects
        < old["variability"].by_name["model 1 per SD"].subjects
    )


def test_two_writers_of_one_file_never_mix_their_work(tmp_path):
    with replacing(path := tmp_path / "out.csv") as first:
        first.write(b"first")
        with pytest.raises(KeyboardInterrupt), replacing(path) as second:
            second.write(b"sec")
            raise KeyboardInterrupt
    assert path.read_bytes() == b"first" and list(tmp_path.iterdir()) == [path]


def test_two_commands_that_add_to_one_project_both_get_their_way(saved):
    project = api.open_project(saved)
    additions = project.adding("variability"), project.adding("lab")
    api.update_project(saved, lambda meanwhile: meanwhile.renaming("Renamed meanwhile"))
    with ThreadPoolExecutor() as pool:
        list(pool.map(api.add_to_project, additions, [saved, saved], [project, project]))
    assert set(results_by_kind(saved)) == {"compare", "variability", "lab"}
    assert api.open_project(saved).studies[0].name == "Renamed meanwhile"


def test_edits_that_are_made_while_a_command_runs_stand(saved):
    opened = api.update_project(saved, lambda project: project.duplicating().renaming("Second").duplicating())
    first, second, third = opened.studies
    finished = opened.selecting(second.id).with_result(replace(first.result))

    def edit(project):
        project = project.selecting(third.id).deleting().selecting(second.id).renaming("Older")
        return project.with_spec(project.spec.changed(filter="age>50"))

    api.update_project(saved, edit)
    api.add_to_project(finished, saved, opened)
    project = api.open_project(saved)
    assert list(project.titles.values())[1:] == ["Older"] and project.spec.filter == ("age>50",)
    assert project.staleness(project.study)


def test_a_copy_of_a_project_adds_to_it_and_replaces_nothing(longsurv, saved, tmp_path):
    copy = shutil.copy(saved, tmp_path / "copy.longsurv")
    longsurv("analyses", copy, "--change", "1", "--filter", "age>50")
    longsurv("run", copy, "--save", saved)
    assert [study.sample.filter for study in api.open_project(saved).studies] == [(), ("age>50",)]


def test_a_folder_without_permissions_to_set(saved, monkeypatch):
    def refuse(*_, **__):
        raise OSError(errno.EPERM, "Operation not permitted")

    monkeypatch.setattr(os, "chmod", refuse)
    api.save_project(api.open_project(saved).renaming("Kept"), saved)
    assert api.open_project(saved).study.name == "Kept"


def test_files_are_written_though_nobody_reads_what_is_printed(data, tmp_path):
    command = [sys.executable, "-m", "longsurv", "fit", data, *QUICK, "--out", tmp_path / "out.csv"]
    with subprocess.Popen(command, stdout=subprocess.PIPE, stderr=subprocess.PIPE) as process:
        process.stdout.close()
        assert b"Traceback" not in process.stderr.read()
    assert process.returncode == 0 and "tdcm,current" in (tmp_path / "out.csv").read_text("utf-8")


@pytest.mark.skipif(sys.platform != "linux", reason="It needs a limit on the size of files.")
def test_a_document_that_does_not_fit_on_the_disk(saved, tmp_path):
    program = (
        "import resource, sys; from longsurv.cli.main import main\n"
        "resource.setrlimit(resource.RLIMIT_FSIZE, (9000, 9000)); sys.exit(main())"
    )
    ended = subprocess.run(
        [sys.executable, "-c", program, "run", saved, "--out", tmp_path / "out.docx"], capture_output=True, text=True
    )
    assert ended.returncode == 2 and "out.docx" in ended.stderr and "Traceback" not in ended.stderr
    assert not list(tmp_path.glob("*out.docx*"))


def test_a_killed_worker_is_explained(tmp_path):
    command = [sys.executable, "-m", "longsurv", "simulate", "--replicates", "9000", "--workers", "2"]
    with subprocess.Popen(command, stdout=subprocess.PIPE, stderr=subprocess.PIPE, text=True) as process:
        while process.poll() is None:
            with suppress(psutil.Error, subprocess.TimeoutExpired):
                for child in psutil.Process(process.pid).children():
                    if "spawn_main" in " ".join(child.cmdline()):
                        child.kill()
                process.wait(0.2)
        complaint = process.stderr.read()
    assert process.returncode == 2 and "worker process was stopped" in complaint and "Traceback" not in complaint


def test_a_fault_of_ours_is_not_called_damage(longsurv, saved, monkeypatch, take_log):
    monkeypatch.setattr(project_file, "get_origin", None)
    code, printed = longsurv("run", saved)
    assert code == 3 and "fault of its own" in printed and "damaged" not in printed and "TypeError" in take_log()
