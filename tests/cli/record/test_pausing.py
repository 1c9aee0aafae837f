"""Recording only a part of a run: --paused, --delay, SIGUSR2 and --control."""
import pytest

from harness import LEAF

pytestmark = pytest.mark.usefixtures("sampler")


@pytest.mark.parametrize("flags", [["--paused"], ["--delay", "1h"]])
def test_nothing_is_sampled_while_paused(sprof, program, flags):
    assert sprof.profile(program("spin"), 100, flags=flags).count() == 0


def test_delay_skips_the_start(sprof, program):
    stacks = sprof.cpu_profile(program("spin"), 800, flags=["--delay", "300ms"])
    assert sprof.folded("--time", ",300ms").count() == 0
    assert stacks.count(LEAF) == pytest.approx(1000 * sprof.info()["cpu_seconds"], rel=0.15)
    assert stacks.count(LEAF) > 0.85 * 500


def test_sigusr2_resumes_and_pauses(sprof, program):
    stacks = sprof.cpu_profile(program("bracket"), flags=["--paused"])
    assert stacks.count("inside") == pytest.approx(400, rel=0.1)
    assert stacks.count("outside") == 0


@pytest.mark.parametrize("flags", [[], ["--wall"]])
def test_program_brackets_a_region_of_itself(sprof, program, flags):
    stacks = sprof.cpu_profile(program("bracket"), "fifo",
                               flags=["--paused", "--control", "fifo", *flags])
    assert stacks.count("inside$") == pytest.approx(400, rel=0.1)
    assert stacks.count("outside") == 0
    assert sprof.info()["cpu_seconds"] == pytest.approx(0.4, rel=0.2)
    assert "'nonsense' was written to fifo" in sprof.run("report").stdout
    assert not (sprof.dir / "fifo").exists()
