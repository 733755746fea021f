"""Moved to store/ledger.py."""

from .store.ledger import DEFAULT_NAME as DEFAULT_NAME
from .store.ledger import Ledger as Ledger
from .store.ledger import Update as Update
