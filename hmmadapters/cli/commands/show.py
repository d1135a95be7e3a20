"""`hmmadapters show`: a saved model, as tables or as a picture."""

from typing import Annotated

import typer

from ..options import ModelFile, Output, Plot

ROWS = 40


def show(
    model: ModelFile,
    output: Output = "-",
    plot: Plot = None,
    dot: Annotated[bool, typer.Option("--dot", help="Write the state graph for Graphviz, and no tables.")] = False,
    full: Annotated[bool, typer.Option("--full", help=f"Do not cut tables at {ROWS} rows.")] = False,
    min_probability: Annotated[
        float, typer.Option(min=0, max=1, help="Draw only the transitions above this probability.")
    ] = 0.0,
) -> None:
    """Describe a model: its states, transitions and emissions."""
    from ... import plots
    from ...display.summary import summary_text
    from ...formats.files import check_distinct, writing
    from ...formats.model_file import read_model
    from ...plots.saving import check_plot_path

    check_plot_path(plot)
    check_distinct(inputs=[model], outputs=[output, plot])
    spec = read_model(model)
    with writing(output) as file:
        file.write(
            plots.dot(spec, min_probability=min_probability) if dot else summary_text(spec, None if full else ROWS)
        )
        if plot is not None:
            from ...plots.overview import overview

            plots.save(overview(spec, min_probability), plot)


COMMANDS = [show]
