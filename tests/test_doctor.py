import dataclasses

import pytest

from longsurv import __version__
from longsurv.installation import doctor


def test_a_sound_installation_passes(longsurv, tmp_path):
    code, printed = longsurv("doctor")
    assert code == 0 and "All 6 self-tests passed" in printed, printed
    assert f"LongSurv {__version__}" in printed and "stanli 0.24.0" in printed and "missing" not in printed
    assert str(tmp_path / "home" / "longsurv.log") in printed


@pytest.mark.parametrize("wrong", [(0.12607, 0.0270951906), (0.126060438, 0.0271), (0.126060438, float("nan"))])
def test_a_wrong_number_fails(longsurv, monkeypatch, wrong):
    test = dataclasses.replace(doctor._TESTS[0], compute=lambda method: {**doctor.reference(method), "current": wrong})
    monkeypatch.setattr(doctor, "_TESTS", [test])
    code, printed = longsurv("doctor")
    assert code == 1 and "Cox regression differs from R" in printed


def test_a_broken_library_is_named_and_the_other_tests_still_run(longsurv, monkeypatch):
    def broken(method):
        raise ImportError("libstanli could not be loaded")

    monkeypatch.setattr(doctor, "_TESTS", [dataclasses.replace(doctor._TESTS[3], compute=broken), doctor._TESTS[0]])
    code, printed = longsurv("doctor")
    assert code == 1 and "1 of 2 self-tests failed" in printed and "libstanli could not be loaded" in printed
