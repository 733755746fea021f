"""Audio regression testing for pytest.

Every pytest run imports this package, so its names load on first use. PYTEST_DONT_REWRITE
"""

import importlib
from typing import TYPE_CHECKING

__version__ = "0.3.0"

_MODULES = {
    "alignment.delay": "Alignment find_delay",
    "compare.trim": "align",
    "assertions.blocks": "assert_block_invariant",
    "assertions.clean": "assert_clean",
    "assertions.decay": "assert_decay",
    "assertions.differs": "assert_differs",
    "assertions.dynamics": "assert_dynamics",
    "assertions.improvement": "assert_improves",
    "assertions.length": "assert_length",
    "assertions.level": "assert_level assert_silent",
    "assertions.loudness": "assert_loudness",
    "assertions.null": "assert_audio_close",
    "assertions.resampler": "assert_resampler",
    "assertions.response": "assert_frequency_response",
    "assertions.says": "assert_says",
    "assertions.scores": (
        "assert_pesq_at_least assert_score assert_si_sdr_at_least assert_snr_at_least assert_stoi_at_least"
    ),
    "assertions.separation": "assert_separation",
    "assertions.timing": "assert_aligned assert_same_recording",
    "assertions.tone": "assert_tone",
    "audio.container": "Audio",
    "audio.files": "load",
    "audio.signals": "Signals",
    "corpus.clip": "Clip",
    "corpus.evaluate": "evaluate",
    "corpus.evaluation": "Evaluation",
    "corpus.pairing": "Corpus",
    "diagnosis.explain": "Explanation explain",
    "errors": (
        "AlignmentError AudioAssertionError AudioError CorpusError "
        "DependencyError KudioWarning LengthMismatchWarning PolarityWarning UnmeasurableWarning"
    ),
    "findings": "Finding",
    "golden.fixture": "Golden",
    "metrics.functions": "dnsmos estoi lsd mcd pesq score sdi sdr segmental_snr si_sdr snr stoi zimtohrli",
    "measure.decay": "decay_time",
    "measure.dynamics": "Dynamics dynamics",
    "measure.level": "Level level true_peak",
    "measure.loudness": "loudness",
    "metrics.record": "Metric",
    "metrics.registry": "available_metrics",
    "measure.response": "frequency_response",
    "measure.tone": "Tone tone",
    "metrics.separation": "SeparationScores separation_scores",
    "processors.datasheet": "Datasheet datasheet",
    "processors.processor": "Processor",
    "processors.robust": "assert_robust",
    "results": "CheckResult Score",
}

if TYPE_CHECKING:
    from .alignment.delay import Alignment as Alignment
    from .alignment.delay import find_delay as find_delay
    from .assertions.blocks import assert_block_invariant as assert_block_invariant
    from .assertions.clean import assert_clean as assert_clean
    from .assertions.decay import assert_decay as assert_decay
    from .assertions.differs import assert_differs as assert_differs
    from .assertions.dynamics import assert_dynamics as assert_dynamics
    from .assertions.improvement import assert_improves as assert_improves
    from .assertions.length import assert_length as assert_length
    from .assertions.level import assert_level as assert_level
    from .assertions.level import assert_silent as assert_silent
    from .assertions.loudness import assert_loudness as assert_loudness
    from .assertions.null import assert_audio_close as assert_audio_close
    from .assertions.resampler import assert_resampler as assert_resampler
    from .assertions.response import assert_frequency_response as assert_frequency_response
    from .assertions.says import assert_says as assert_says
    from .assertions.scores import assert_pesq_at_least as assert_pesq_at_least
    from .assertions.scores import assert_score as assert_score
    from .assertions.scores import assert_si_sdr_at_least as assert_si_sdr_at_least
    from .assertions.scores import assert_snr_at_least as assert_snr_at_least
    from .assertions.scores import assert_stoi_at_least as assert_stoi_at_least
    from .assertions.separation import assert_separation as assert_separation
    from .assertions.timing import assert_aligned as assert_aligned
    from .assertions.timing import assert_same_recording as assert_same_recording
    from .assertions.tone import assert_tone as assert_tone
    from .audio.container import Audio as Audio
    from .audio.files import load as load
    from .audio.signals import Signals as Signals
    from .compare.trim import align as align
    from .corpus.clip import Clip as Clip
    from .corpus.evaluate import evaluate as evaluate
    from .corpus.evaluation import Evaluation as Evaluation
    from .corpus.pairing import Corpus as Corpus
    from .diagnosis.explain import Explanation as Explanation
    from .diagnosis.explain import explain as explain
    from .errors import AlignmentError as AlignmentError
    from .errors import AudioAssertionError as AudioAssertionError
    from .errors import AudioError as AudioError
    from .errors import CorpusError as CorpusError
    from .errors import DependencyError as DependencyError
    from .errors import KudioWarning as KudioWarning
    from .errors import LengthMismatchWarning as LengthMismatchWarning
    from .errors import PolarityWarning as PolarityWarning
    from .errors import UnmeasurableWarning as UnmeasurableWarning
    from .findings import Finding as Finding
    from .golden.fixture import Golden as Golden
    from .measure.decay import decay_time as decay_time
    from .measure.dynamics import Dynamics as Dynamics
    from .measure.dynamics import dynamics as dynamics
    from .measure.level import Level as Level
    from .measure.level import level as level
    from .measure.level import true_peak as true_peak
    from .measure.loudness import loudness as loudness
    from .measure.response import frequency_response as frequency_response
    from .measure.tone import Tone as Tone
    from .measure.tone import tone as tone
    from .metrics.functions import dnsmos as dnsmos
    from .metrics.functions import estoi as estoi
    from .metrics.functions import lsd as lsd
    from .metrics.functions import mcd as mcd
    from .metrics.functions import pesq as pesq
    from .metrics.functions import score as score
    from .metrics.functions import sdi as sdi
    from .metrics.functions import sdr as sdr
    from .metrics.functions import segmental_snr as segmental_snr
    from .metrics.functions import si_sdr as si_sdr
    from .metrics.functions import snr as snr
    from .metrics.functions import stoi as stoi
    from .metrics.functions import zimtohrli as zimtohrli
    from .metrics.record import Metric as Metric
    from .metrics.registry import available_metrics as available_metrics
    from .metrics.separation import SeparationScores as SeparationScores
    from .metrics.separation import separation_scores as separation_scores
    from .processors.datasheet import Datasheet as Datasheet
    from .processors.datasheet import datasheet as datasheet
    from .processors.processor import Processor as Processor
    from .processors.robust import assert_robust as assert_robust
    from .results import CheckResult as CheckResult
    from .results import Score as Score
else:
    _HOMES = {name: module for module, names in _MODULES.items() for name in names.split()}
    __all__ = sorted(_HOMES)

    def __getattr__(name: str) -> object:
        if name not in _HOMES:
            raise AttributeError(f"module {__name__!r} has no attribute {name!r}")
        globals()[name] = getattr(importlib.import_module(f".{_HOMES[name]}", __name__), name)
        return globals()[name]

    def __dir__() -> list[str]:
        return sorted({*globals(), *_HOMES})
