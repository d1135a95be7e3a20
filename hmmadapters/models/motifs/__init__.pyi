from .evaluation import average_precision, roc_auc
from .files import read, write
from .model.background import Background
from .model.matching import Match, match
from .model.motif import Motif
from .model.sites import cross_validate
from .plots import report
from .prediction.calling import call_sites, hmm
from .prediction.enrichment import Enrichment, enrichment
from .prediction.hits import Hit, Hits
from .prediction.scanning import scan
from .prediction.variants import VariantEffects, score_variants
from .splice_sites import human_acceptor, human_donor
from .training.discovery import Discovery, discover
from .training.enriched import EnrichedMotif, EnrichedMotifs, discover_enriched

__all__ = [
    "Background",
    "Discovery",
    "EnrichedMotif",
    "EnrichedMotifs",
    "Enrichment",
    "Hit",
    "Hits",
    "Match",
    "Motif",
    "VariantEffects",
    "average_precision",
    "call_sites",
    "cross_validate",
    "discover",
    "discover_enriched",
    "enrichment",
    "hmm",
    "human_acceptor",
    "human_donor",
    "match",
    "read",
    "report",
    "roc_auc",
    "scan",
    "score_variants",
    "write",
]
