"""Profile HMMs in HMMER's Plan 7 form, for protein and DNA. docs/guides/profiles.md is the guide."""

from ...formats.alignments import Alignment, read_alignment, read_alignments
from .aligning import align
from .building import build
from .files import read, write
from .hits import Domain, Hit, Hits, Thresholds
from .model import Profile
from .multiple import MultipleAlignment, msa
from .prediction import scan, search
from .queries import from_sequences, hit_alignment
from .reports import domain_table, report, target_table
from .targets import Targets
from .training import learn, refine

__all__ = [
    "Alignment",
    "Domain",
    "Hit",
    "Hits",
    "MultipleAlignment",
    "Profile",
    "Targets",
    "Thresholds",
    "align",
    "build",
    "domain_table",
    "from_sequences",
    "hit_alignment",
    "learn",
    "msa",
    "read",
    "read_alignment",
    "read_alignments",
    "refine",
    "report",
    "scan",
    "search",
    "target_table",
    "write",
]
