"""All that decides what the step does, apart from the program and the readings."""

import re
from pathlib import Path
from typing import Annotated, Any

from pydantic import AfterValidator, Field, ValidationInfo, field_validator

from platform_driver.bench import Bench
from platform_driver.settings import Settings, beside_the_file

_OWN_FILE = re.compile(r"(.+\.(?:py|safetensors))(?::(\w+))?", re.IGNORECASE)


def _located(spec: str, info: ValidationInfo) -> str:
    if not (own := _OWN_FILE.fullmatch(spec.strip())):
        return spec.strip()
    return ":".join(filter(None, [str(beside_the_file(Path(own[1]), info)), own[2]]))


PredictorSpec = Annotated[str, AfterValidator(_located)]


def own_file(spec: str) -> Path | None:
    own = _OWN_FILE.fullmatch(spec)
    return Path(own[1]) if own else None


def label(spec: str) -> str:
    """A predictor's name in results and topics: that of its class, or of its saved model."""
    own = _OWN_FILE.fullmatch(spec)
    return (own[2] or Path(own[1]).stem) if own else spec


class Control(Settings):
    estimator: str = "default"
    estimator_settings: dict[str, Any] = Field(default_factory=dict)
    predictor: PredictorSpec = "default"
    predictor_settings: dict[str, Any] = Field(default_factory=dict)
    shadows: tuple[PredictorSpec, ...] = Field((), max_length=64)
    shadow_horizons_s: tuple[Annotated[float, Field(gt=0, le=60)], ...] = Field((1.0,), max_length=12)

    @field_validator("shadows", mode="before")
    @classmethod
    def _listed(cls, specs: Any) -> Any:
        return [spec for spec in specs.strip("[]").split(",") if spec.strip()] if isinstance(specs, str) else specs

    @field_validator("shadows")
    @classmethod
    def _told_apart(cls, specs: tuple[str, ...]) -> tuple[str, ...]:
        if len({label(spec).lower() for spec in specs}) < len(specs):
            raise ValueError("two shadows have the same name; list each once, or rename a class or a model")
        return specs

    @field_validator("estimator")
    @classmethod
    def _any_case(cls, name: str) -> str:
        return name.strip().lower()


class Setup(Settings):
    bench: Bench = Field(default_factory=Bench)
    control: Control | None = None  # none: the compensator plays the program's own travel
    rate_hz: float = Field(200.0, ge=5, le=2000)
    seed: int = 0
    in_place: bool = False  # play the program from where the bench stands, with no homing and no parking
