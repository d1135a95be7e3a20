"""The finder of genes with introns. docs/guides/spliced-genes.md describes its model."""
