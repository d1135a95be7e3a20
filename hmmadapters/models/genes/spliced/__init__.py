"""The finder of genes with introns. docs/spliced-genes.md describes its model."""
