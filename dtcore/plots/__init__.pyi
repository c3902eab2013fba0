# ruff: noqa: TID252 (the lazy loader needs relative imports)
from .charts import confusion as confusion
from .charts import convergence as convergence
from .codebook import codewords as codewords
from .overlays import segment_overlay as segment_overlay
from .overlays import tag_overlay as tag_overlay
from .report import write_report as write_report
from .timelines import timeline as timeline
from .trees import tree as tree
