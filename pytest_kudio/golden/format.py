"""Moved to store/format.py."""

from .store.format import FORMAT as FORMAT
from .store.format import Entry as Entry
from .store.format import check_entry as check_entry
from .store.format import digest as digest
from .store.format import file_of as file_of
from .store.format import parse as parse
from .store.format import read as read
from .store.format import serialise as serialise
from .store.format import slug as slug
