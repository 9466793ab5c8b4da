"""Every data option changes the result, in the comparison and in the paper."""

import pytest

from import_cases import IMPORT
from longsurv import api
from settings_cases import Case, assert_it_counts
from support import PLAIN


@pytest.mark.parametrize("name", IMPORT)
def test_an_import_option_counts_in_the_comparison(name):
    assert_it_counts(api.fit, name, IMPORT[name], PLAIN | {"methods": "tdcm"})


@pytest.mark.parametrize("name", [name for name in IMPORT if name != "markers"])
def test_an_import_option_counts_in_the_paper(name):
    context = {key: value for key, value in IMPORT[name].context.items() if key not in ("methods", "adjust")}
    usual = PLAIN | {"model": IMPORT[name].context.get("adjust", ())}
    assert_it_counts(api.variability, name, Case(IMPORT[name].value, context, IMPORT[name].file), usual)
