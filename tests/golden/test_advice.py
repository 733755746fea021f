"""A first test needs no keyword, so its failure has to name the one that suits it."""

from ..support.project import UPDATE

VARYING = """
    SPEECH = kudio.Signals(SR).speech(1)
    SEED = int(os.environ.get("SEED", 0))

    def run(seed=None):
        return SPEECH + 0.002 * np.random.default_rng(seed).standard_normal(SR)

    def test_it(kudio_golden):
        {}
"""


def test_output_that_varies_is_sent_to_reruns_and_then_passes(project):
    project.write(VARYING.format("kudio_golden.check_audio(run(SEED), SR)"))
    project.run_here(UPDATE)
    project.run_here(SEED=1).stdout.fnmatch_lines(["*differs from run to run*mode='lossy' and reruns=*"])

    project.write(
        VARYING.format("kudio_golden.check_audio(run(SEED), SR, mode='lossy', reruns=[*map(run, range(2, 10))])")
    )
    project.run_here(UPDATE)
    project.run_here(SEED=1).assert_outcomes(passed=1)


def test_a_better_score_is_sent_to_a_mode_with_a_bar(project):
    project.write("""
        OUT = CLEAN + (NOISY - CLEAN) * float(os.environ.get("NOISE", 1))

        def test_one(kudio_golden):
            kudio_golden.check(CLEAN, OUT, SR)

        def test_many(kudio_golden):
            kudio_golden.check_corpus(kudio.evaluate(kudio.Corpus([CLEAN], sr=SR), {"model": [OUT]}, metrics="snr"))
    """)
    project.run_here(UPDATE).assert_outcomes(passed=2)
    project.run_here(NOISE=0.5).stdout.fnmatch_lines(["*pass mode='no_worse'*", "*pass mode='on_average'*"])
    project.run_here("-o", "kudio_mode=on_average", NOISE=0.5).assert_outcomes(passed=2)


def test_no_looser_mode_is_offered_for_a_bug(project):
    project.write("""
        def test_it(kudio_golden):
            OUT[1000:1160] *= "DROP" not in os.environ
            kudio_golden.check(CLEAN, OUT, SR)
    """)
    project.run_here(UPDATE)
    output = project.run_here(DROP=1).stdout.str()
    assert "20 ms dropout" in output
    assert "mode=" not in output


def test_a_refused_pair_is_sent_to_no_reference_unless_it_is_broken(project):
    project.write("""
        OUTPUTS = {"upmix": np.c_[OUT, OUT], "other": NOISY - CLEAN, "nan": OUT * np.nan, "flipped": -OUT}

        @pytest.mark.parametrize("name", OUTPUTS)
        def test_it(kudio_golden, name):
            kudio_golden.check(CLEAN, OUTPUTS[name], SR)
    """)
    for case, is_offered in {"upmix": True, "other": True, "nan": False, "flipped": False}.items():
        assert ("pass None as the reference" in project.run_here(UPDATE, "-k", case).stdout.str()) == is_offered
