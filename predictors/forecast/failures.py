"""What to tell the author of a predictor that fails."""

import traceback

OWN_MODULE = "own_predictor_"  # how the name of a module that came from a user's file starts


class MissingChannels(ValueError):
    """The predictor needs `channels`, which the task lacks."""

    channels: tuple[str, ...] = ()


def describe_failure(error: BaseException) -> str:
    """One line, which ends with the deepest place in the user's file. Our own refusals already say all."""
    places = list(traceback.walk_tb(error.__traceback__))
    own = [place for place in places if place[0].f_globals.get("__name__", "").startswith(OWN_MODULE)]
    if not places or (isinstance(error, ValueError) and not own):
        return str(error)
    frame, line = (own or places)[-1]
    return f"{error!r} at {frame.f_code.co_filename}, line {line}"
