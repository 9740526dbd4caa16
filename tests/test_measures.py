"""Flushed, clipped and decibels mean the same in a lesson, on the workbench and in the command."""

import math
import re
from dataclasses import dataclass

import numpy as np
import pytest

import cli
import numerics as nm
from numerics.experiments.mx_steps import block_steps
from numerics.experiments.scheme_survey import score_scheme
from numerics.report import diagnosis
from numerics.scaling.schemes import SCHEMES, Rounded, Scheme
from tests.helpers import open_page, page_text


@pytest.mark.parametrize(
    ("largest", "clipped", "noise"), [(6.5, 0, 0.5**2 + 0.01**2), (7, 1, 1 + 0.01**2)]
)
def test_one_block_everywhere(largest, clipped, noise, tmp_path, capsys):
    x = np.array([largest, 0.01, 0, 0, 1, 2, 3, 4])
    decibels = 10 * math.log10((largest**2 + 0.01**2 + 30) / noise)
    steps, outcome = block_steps(x, "e2m1"), nm.diagnose(x).outcomes["MXFP4"]
    score, _ = score_scheme(x, SCHEMES["MXFP4"])
    assert (steps.flushed.sum(), outcome.flushed, score.flushed) == (1, 1 / 6, 1 / 6)
    assert (steps.clipped.sum(), outcome.clipped) == (clipped, clipped / 6)
    for found in (steps, outcome, score):
        assert found.signal_to_noise == pytest.approx(decibels)

    shown = f"{math.floor(10 * decibels) / 10:.1f}"
    lesson = page_text(open_page("mx_blocks", block=", ".join(map(str, x))))
    assert "1 of 6 non-zero values becomes zero" in lesson
    assert ("1 value is clipped" in lesson) == bool(clipped)
    assert f"{shown} dB" in lesson
    np.save(tmp_path / "x.npy", x)
    cli.main(["report", str(tmp_path / "x.npy"), "--details"])
    assert re.search(rf"MXFP4 +5 +{shown} +16.67%", capsys.readouterr().out)


def test_a_new_kind_of_scheme_is_one_class(monkeypatch):
    @dataclass(frozen=True)
    class Halves(Scheme):
        def round(self, groups, rounding="nearest_even", rng=None):
            return Rounded(nm.quantize(groups.values * 2, self.element) / 2, 0.5)

        def scale_bits(self, groups):
            return 16 * groups

    halves, x = Halves("Halves", nm.FORMATS["e2m1"], 2), [0.1, -0.25, 1, 4]
    assert halves.quantize(x).tolist() == [0, -0.25, 1, 3]
    monkeypatch.setitem(diagnosis.CANDIDATES, "Halves", halves)
    outcome = nm.diagnose(x).outcomes["Halves"]
    assert (outcome.bytes, outcome.flushed, outcome.subnormal, outcome.clipped) == (6, *[0.25] * 3)
