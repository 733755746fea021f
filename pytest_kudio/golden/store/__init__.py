"""Golden files: where they lie, what they hold, and how they change. Nothing here judges audio."""

from .writer import Stored as Stored
from .writer import apply as apply
