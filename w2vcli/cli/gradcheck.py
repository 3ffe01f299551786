"""`w2v gradcheck`."""

from typing import Annotated

import typer
from typer import Argument

from w2vcli import api
from w2vcli.cli.options import Json, Quiet, Seed
from w2vcli.cli.output import print_json, print_rows
from w2vcli.errors import W2vError
from w2vcli.report import note

app = typer.Typer()


@app.command(epilog="Example: w2v gradcheck skipgram cbow")
def gradcheck(
    losses: Annotated[
        list[str] | None, Argument(metavar="[LOSS]...", help="By default, every loss.")
    ] = None,
    seed: Seed = 1,
    as_json: Json = False,
    quiet: Quiet = False,
) -> None:
    """Check each loss's gradient against finite differences.

    The code that trains takes a step on a small random problem. Its update must match the
    gradient of the loss's formula, taken in float64.
    """
    report = api.gradcheck(*losses or [], seed=seed)
    if as_json:
        print_json(report.to_json())
    else:
        print_rows(
            ["loss", "parameter", "values", "relative error", "result"],
            [
                (loss, c.parameter, c.values, f"{c.error:.1e}", "ok" if c.passed else "WRONG")
                for loss, c in report.checks
            ],
        )
    if not report.passed:
        raise W2vError(str(report))
    note(str(report))
