"""Topics and payloads: flat JSON objects with a timestamp, fixed types and no NaN, as plotting tools want them."""

import json
import math
import re
from collections.abc import Mapping
from typing import Any

TELEMETRY = (
    *("laser_heave_m", "estimated_heave_m", "estimated_heave_sd_m", "compensator_command_m", "compensator_m"),
    *("residual_m", "table_surge_m", "table_sway_m", "table_heave_m", "table_roll_deg", "table_pitch_deg"),
    *("table_yaw_deg", "estimated_roll_deg", "estimated_pitch_deg", "leg_margin_m", "gain", "fallback", "saturated"),
    *("late_ms", "state_code"),
)
_TEXT = ("run_id", "state", "kind", "text", "bench", "outcome", "reason", "estimator", "predictor", "mode")


def level(name: str) -> str:
    """A user's name as one topic level: what MQTT reserves or forbids is percent-encoded."""
    return re.sub(r"[/+#%\x00-\x1f\x7f-\x9f]", lambda match: f"%{ord(match[0]):02X}", name)


def encode(fields: Mapping[str, Any]) -> bytes:
    """Flags become 0 or 1, a nested table becomes prefixed keys, and what is missing is left out."""
    flat: dict[str, Any] = {}
    for key, value in fields.items():
        if isinstance(value, float):
            if math.isfinite(value):
                flat[key] = value
        elif isinstance(value, Mapping):
            flat |= {f"{key}_{name}": inner for name, inner in value.items()}
        elif value is not None:
            flat[key] = int(value) if isinstance(value, bool) else value
    return json.dumps(flat, allow_nan=False, separators=(",", ":")).encode()


def schema(fields: Mapping[str, Any]) -> dict[str, Any]:
    """The JSON schema of payloads like this one."""
    types = {
        key: {"type": "string" if key in _TEXT or isinstance(value, str) else "number"}
        for key, value in fields.items()
        if not isinstance(value, Mapping)
    }
    return {"type": "object", "properties": types, "required": ["timestamp", "run_id"]}
