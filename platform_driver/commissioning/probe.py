"""Reads a map's registers in the other ways that its manual might have meant."""

import math
from collections.abc import Callable, Sequence
from itertools import product

from platform_driver.commissioning.report import DeviceReport, hexadecimal, numbers
from platform_driver.modbus import ORDERS, Block, Register, RegisterMap, ReplyError, Unit
from platform_driver.rig import DeviceError

Plausible = Callable[[list[float]], bool]
_DEFAULT_DEVICES = {b"HBTB": "table", b"HBAX": "compensator", b"HBI\1": "IMU", b"HBL\1": "laser"}


def show_orders(report: DeviceReport, layout: RegisterMap, registers: Sequence[Register], words: list[int]) -> None:
    """`words` are those of the block of `registers`."""
    if any(register.words > 1 for register in registers):
        for order in ORDERS:
            mark = "  (the map's)" if order == layout.order else ""
            report.facts[f"as {order}"] = numbers(Block(registers, layout.address_base, order).decode(words)) + mark


def _shift_remedy(layout: RegisterMap, shift: int) -> str:
    other_base = layout.address_base - shift
    change = f"address_base = {other_base}" if other_base in (0, 1) else f"every address {shift:+d}"
    return f"{change} (the addresses are off by one)"


async def suggest(
    unit: Unit, report: DeviceReport, layout: RegisterMap, registers: Sequence[Register], plausible: Plausible
) -> str:
    """The smallest changes of order, address or function that make the values plausible, as the end of a message."""
    block, fixes = layout.block(registers), []
    orders = ORDERS if any(register.words > 1 for register in registers) else [layout.order]
    for function, shift in product((3, 4), (0, -1, 1)):
        if not 0 <= block.address + shift <= 0x10000 - block.count:
            continue
        try:
            words = await unit.read(block.address + shift, block.count, function)
        except ReplyError:
            continue
        for order in orders:
            changes = [f'order = "{order}"'] * (order != layout.order) + [_shift_remedy(layout, shift)] * abs(shift)
            changes += [f"read_function = {function}"] * (function != layout.read_function)
            if changes and plausible(Block(registers, layout.address_base, order).decode(words)):
                fixes.append(changes)
    fewest = [" and ".join(changes) for changes in fixes if len(changes) == min(map(len, fixes))]
    report.is_itself |= bool(fewest)
    return f"; it makes sense with {', or with '.join(fewest)}" if fewest else ""


async def answers(unit: Unit, report: DeviceReport, layout: RegisterMap, registers: Sequence[Register]) -> list[int]:
    """The block's words. None if it refuses them, which is reported; a device that says nothing at all raises."""
    block = layout.block(registers)
    try:
        return await unit.read(block.address, block.count, layout.read_function)
    except ReplyError as error:
        if math.isnan(unit.answered_s):
            line = ", baud, parity and the two wires' order" if unit.device.is_rtu else ""
            raise DeviceError(f"{error}; check its url and unit{line}") from None
        report.failed(error)
        return []


async def check_signature(unit: Unit, report: DeviceReport, layout: RegisterMap) -> bool:
    if not (signature := layout.signature):
        return True

    def is_right(values: list[float]) -> bool:
        return math.isclose(values[0], signature.value, rel_tol=1e-6 * signature.type.startswith("float"))

    if words := await answers(unit, report, layout, [signature]):
        right = is_right(layout.block([signature]).decode(words))
        report.facts["signature"] = hexadecimal(words) + (", as expected" if right else "")
        if right:
            report.is_itself = True
            return True
        other = _DEFAULT_DEVICES.get(bytes.fromhex(hexadecimal(words)))
        whose = f", but that of a {other} with the default map" if other else ""
        report.problems.append(f"its signature is not the map's {signature.value:.10g}{whose}")
    report.problems[-1] += await suggest(unit, report, layout, [signature], is_right)
    return False
