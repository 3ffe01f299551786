"""`w2v gradcheck`."""

from typing import Annotated

import typer
from typer import Argument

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

    The code that trains takes a step on a small random problem. Its update must match the slope
    of the loss's formula, taken in float64.
    """
    from w2vcli.gradcheck.check import TOLERANCE
    from w2vcli.gradcheck.losses import check_losses

    checks = [(loss, c) for loss, found in check_losses(losses or [], seed).items() for c in found]
    failed = [f"{loss} ({c.parameter})" for loss, c in checks if not c.passed]
    if as_json:
        rows = [{"loss": loss, **c._asdict(), "passed": c.passed} for loss, c in checks]
        print_json({"passed": not failed, "tolerance": TOLERANCE, "checks": rows})
    else:
        print_rows(
            ["loss", "parameter", "values", "relative error", "result"],
            [
                (loss, c.parameter, c.values, f"{c.error:.1e}", "ok" if c.passed else "WRONG")
                for loss, c in checks
            ],
        )
    if failed:
        raise W2vError(
            f"The gradient is wrong for {', '.join(failed)}: the relative error is above "
            f"{TOLERANCE:g}. Do not trust models trained that way here; please report it."
        )
    note(f"All {len(checks)} gradients are within {TOLERANCE:g} of finite differences.")
