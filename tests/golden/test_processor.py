import json
import subprocess

import pytest

from tests.support.project import REPORT, UPDATE

SOURCE = """
    from tests.support import effects

    def knob(name, default):
        return type(default)(os.environ.get(name, default))

    def test_it(kudio_golden):
        kudio_golden.check_processor({}, SR{})
"""


def write(project, processor, keywords=""):
    project.write(SOURCE.format(processor, keywords))
    project.run_here(UPDATE).assert_outcomes(passed=1)


@pytest.mark.parametrize("flags", [(), ("-p", "no:cacheprovider")])
def test_a_turned_knob_fails_with_its_figure_and_float32_passes(project, flags):
    write(project, 'effects.Reverb.processor(knob("BUG", ""), seconds=knob("SECONDS", 0.9))')
    project.run_here(*flags, BUG="float32").assert_outcomes(passed=1)
    result = project.run_here(*flags, SECONDS=1.4)
    result.stdout.fnmatch_lines(["E * the processor changed: decay 0.9* s -> 1.4* s", "*--kudio-update-golden*"])
    project.run_here(UPDATE, SECONDS=1.4).stdout.fnmatch_lines(["*decay 0.9* s -> 1.4* s*"])
    project.run_here(SECONDS=1.4).assert_outcomes(passed=1)


def test_a_change_that_moves_no_figure_fails_too(project):
    click = 'lambda x: x + knob("CLICK", 0.0) * (np.arange(len(x)) == 9 * SR)'
    write(project, f"kudio.Processor(lambda sr: {click})")
    project.run_here(CLICK=0.01).stdout.fnmatch_lines(["E * no figure of the processor moved, but * impulse probe"])


def test_a_probe_that_a_gate_mutes_may_not_come_through(project):
    write(project, 'kudio.Processor(lambda sr: lambda x: x * (abs(x) > knob("GATE", 0.02)))')
    assert "quiet" not in project.entries()["test_it", "default"]["probes"]
    project.run_here().assert_outcomes(passed=1)
    project.run_here(GATE=0.005).stdout.fnmatch_lines(["*differs for * quiet*"])


def test_a_muted_channel_is_held_too(project):
    write(project, 'kudio.Processor(lambda sr: lambda x: np.outer(x, np.eye(knob("OUTPUTS", 2))[knob("SIDE", 0)]))')
    project.run_here().assert_outcomes(passed=1)
    project.run_here(SIDE=1).stdout.fnmatch_lines(["E * the processor changed*"])
    project.run_here(OUTPUTS=3).stdout.fnmatch_lines(["E * the processor changed*"])


def test_bad_output_is_never_recorded(project):
    project.write(SOURCE.format('kudio.Processor(lambda sr: lambda x: x * knob("BY", 0.0))', ""))
    project.run_here(UPDATE).stdout.fnmatch_lines(["E * silent for every probe*"])
    project.run_here(UPDATE, BY="nan").stdout.fnmatch_lines(["E * noise probe has * NaN samples*"])
    assert not project.files()


def test_reruns_set_the_limits_of_an_unseeded_processor(project):
    write(project, 'effects.Dither.processor("unseeded", gain_db=knob("DB", -6))', ', mode="lossy", reruns=4')
    assert project.entries()["test_it", "default"]["probes"]["quiet"]["limits"]
    project.run_here().assert_outcomes(passed=1)
    project.run_here(DB=-9).stdout.fnmatch_lines(["E * the processor changed: gain -6.0 dB -> -9.0 dB"])


def test_exact_fails_on_rounding(project):
    write(project, 'effects.Biquad.processor(knob("BUG", ""))', ', mode="exact"')
    project.run_here().assert_outcomes(passed=1)
    project.run_here(BUG="float32").assert_outcomes(failed=1)


@pytest.mark.parametrize("keywords", ["reruns=4", "mode='lossy', reruns=0", "mode='no_worse'", "tolerance={'snr': 1}"])
def test_a_keyword_with_no_use_is_refused(project, keywords):
    project.write(SOURCE.format("effects.Gain.processor()", f", {keywords}"))
    project.run_here(UPDATE).stdout.fnmatch_lines(["E * ValueError: *"])


def test_a_damaged_golden_fails(project):
    write(project, "effects.Gain.processor()")
    file = project.file("test_it")
    golden = json.loads(file.read_text())
    del golden["probes"]["sweep"]
    file.write_text(json.dumps(golden))
    project.run_here().assert_outcomes(failed=1)
    file.write_text(json.dumps(golden | {"figures": {"gain": "loud"}}))
    project.run_here().stdout.fnmatch_lines(["*is corrupt*"])


def test_the_card_and_the_diff_show_the_change(project):
    write(project, 'effects.Biquad.processor(hz=knob("HZ", 500))')
    project.run_here(REPORT, HZ=600).assert_outcomes(failed=1)
    page = (project.path / "report/index.html").read_text("utf-8")
    assert page.index("<figcaption>Gain<") < page.index("<b>Probes</b>") < page.index(">sweep</button>")
    for command in ("init -q", "add __kudio__", "-c user.name=t -c user.email=t@example.com commit -qm goldens"):
        subprocess.run(["git", *command.split()], cwd=project.path, check=True)
    assert project.command("accept", "report", "--force").ret == 0
    project.command("diff").stdout.fnmatch_lines(["*corner 500 Hz -> 600 Hz*"])


def test_state_that_is_not_carried_from_block_to_block_fails(project):
    project.write("""
        from scipy.signal import lfilter

        def make(sr):
            state = np.zeros(1)

            def process(block):
                output, state[:] = lfilter([0.1], [1, -0.9], block, zi=state * ("RESET" not in os.environ))
                return output

            return process

        def test_it(kudio_golden):
            kudio_golden.check_processor(kudio.Processor(make), SR)
    """)
    project.run_here(UPDATE).assert_outcomes(passed=1)
    project.run_here(RESET=1).stdout.fnmatch_lines(
        ["*differs for the blocks probe", "*only when it is made block by block*"]
    )
