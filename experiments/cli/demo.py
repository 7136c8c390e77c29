from typing import Annotated

import typer

from experiments.cli.prompts import Sets, conclude, tell
from experiments.cli.run import Out


def demo(
    duration: Annotated[float, typer.Option(help="Seconds of motion.")] = 60.0,
    out: Out = None,
    sets: Sets = None,
) -> None:
    """Start a mock bench and a broker, run a trial on them, and write its report."""
    from experiments.running import new_folder, run_trial
    from experiments.trial import DEMO, load_trial

    trial = load_trial(DEMO, [f"duration_s={duration}", *(sets or [])])
    conclude(run_trial(trial, out or new_folder("demo"), tell=tell, on_broker=lambda url: tell(f"MQTT broker: {url}")))
