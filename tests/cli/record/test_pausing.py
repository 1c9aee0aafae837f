"""Recording only a part of a run: --paused, --delay, SIGUSR2 and --control."""
import pytest

from harness import LEAF
from truth import Between

pytestmark = pytest.mark.usefixtures("sampler")


@pytest.mark.parametrize("flags", [["--paused"], ["--delay", "1h"]])
def test_nothing_is_sampled_while_paused(sprof, program, flags):
    assert sprof.profile(program("spin"), 100, flags=flags).count() == 0


def test_delay_skips_the_start(sprof, program, sampler):
    stacks = sprof.cpu_profile(program("spin"), 800, flags=["--delay", "300ms"])
    assert sprof.folded("--time", ",300ms").count() == 0
    recorded, leaf = sprof.info()["cpu_seconds"], sprof.spent("leaf")
    stolen = leaf.on_cpu - leaf.cpu if sampler == "perf" else 0
    assert stacks.count(LEAF) / 999 == Between(0.85 * (recorded - stolen), 1.15 * recorded)
    assert stacks.count(LEAF) / 999 > 0.85 * (leaf.cpu - 0.3)


def test_sigusr2_resumes_and_pauses(sprof, program):
    stacks = sprof.cpu_profile(program("bracket"), flags=["--paused"])
    assert stacks.count("inside") == sprof.samples_of("inside", 0.1)
    assert stacks.count("outside") == 0


@pytest.mark.parametrize("flags", [[], ["--wall"]])
def test_program_brackets_a_region_of_itself(sprof, program, flags):
    stacks = sprof.cpu_profile(program("bracket"), "fifo",
                               flags=["--paused", "--control", "fifo", *flags])
    assert stacks.count("inside$") == sprof.samples_of("inside", 0.1)
    assert stacks.count("outside") == 0
    assert sprof.info()["cpu_seconds"] == sprof.samples_of("inside", 0.2, frequency=1)
    assert "'nonsense' was written to fifo" in sprof.run("report").stdout
    assert not (sprof.dir / "fifo").exists()


def test_a_pause_is_stated(sprof):
    assert "; paused for " in sprof.record("true", flags=["--paused"]).stderr
    assert "Sampling was paused for " in sprof.run("report").stdout
    assert "paused" not in sprof.record("true").stderr + sprof.run("report").stdout


def test_signals_to_the_targets_own_group_do_not_steer(sprof, program):
    names = "USR2 USR2 USR2 HUP TERM ALRM RTMIN"
    script = f"trap '' {names}; for name in {names}; do kill -$name 0; done; {program('spin')} 100"
    assert "paused" not in sprof.record("bash", "-c", script).stderr
    assert sprof.folded().count("leaf") > 0
