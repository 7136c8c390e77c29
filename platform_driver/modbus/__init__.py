"""Modbus as the drivers need it: shared links that never repeat a request, and numbers in registers."""

from platform_driver.modbus.link import LinkLost, Links, ReplyError, Unit
from platform_driver.modbus.registers import ORDERS, Block, Order, Register, RegisterMap, Signature
from platform_driver.modbus.requests import Request

__all__ = [
    "ORDERS",
    "Block",
    "LinkLost",
    "Links",
    "Order",
    "Register",
    "RegisterMap",
    "ReplyError",
    "Request",
    "Signature",
    "Unit",
]
