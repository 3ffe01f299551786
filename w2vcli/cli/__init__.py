"""The command line: the only code that prints, or knows Typer and Rich."""
