"""`heavebench train`."""

from pathlib import Path
from typing import Annotated, Any

import typer

from experiments.cli.prompts import Sets, tell
from experiments.cli.reading import Read, read_options


def train(
    sources: Annotated[list[Path], typer.Argument(help="Motion files, trial files or runs' folders.")],
    out: Annotated[Path, typer.Option(help="The model to write, ending in .safetensors.")],
    predictor: Annotated[str, typer.Option(help="lstm, binary-lstm, elman or feedforward.")] = "lstm",
    horizons: Annotated[str, typer.Option(help="Seconds ahead, as 1,2,5. Trials and runs bring their own.")] = "",
    column: Annotated[str, typer.Option(help="The column to forecast.")] = "heave_m",
    using: Annotated[str, typer.Option(help="Other columns to forecast it from, as roll_deg,pitch_deg.")] = "",
    seed: Annotated[int, typer.Option(min=0, max=2**32, help="Of the first weights and the shuffling.")] = 0,
    sets: Sets = None,
    read: Read = None,
) -> None:
    """Train a network and save it, for `predict --predictor` or a trial's `predictor`."""
    from experiments import training
    from platform_driver.settings import assign

    settings: dict[str, Any] = {}
    for assignment in sets or ():
        assign(settings, assignment)
    try:
        horizons_s = [float(text) for text in horizons.replace(",", " ").split()]
    except ValueError:
        raise ValueError(f"--horizons {horizons}: give seconds with commas between, as in 0.5,1,2") from None
    channels = list(dict.fromkeys([column, *using.replace(",", " ").split()])) if using or column != "heave_m" else []
    trained = training.train(
        predictor,
        sources,
        out,
        horizons_s=horizons_s,
        channels=channels,
        settings=settings,
        seed=seed,
        read=read_options(read),
        tell=tell,
    )
    task = trained.task
    typer.echo(f"{out}: {predictor} on {', '.join(task.channels)} at {task.rate_hz:.4g} Hz, {trained.epochs} epochs")
    typer.echo(f"{task.channels[0]} has an RMS of {trained.motion_rms:.3g}, and 90 % of validation errors lay within:")
    for horizon_s, error in trained.errors.items():
        typer.echo(f"  {error:<9.3g} at {horizon_s:.3g} s")
